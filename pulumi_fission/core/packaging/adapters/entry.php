<?php
// Fission parses this file again for every request, so the adapter itself is in another.
require_once __DIR__ . '/' . basename(__FILE__, '.php') . '.runtime.php';
