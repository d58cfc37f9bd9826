<?php

function handler($context)
{
    return getenv("GREETING") . " from PHP\n";
}
