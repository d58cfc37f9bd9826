"""`pulumi-resource-fission`: Pulumi's provider protocol, translated onto the core's lifecycle."""

DEBUG_VARIABLE = "PULUMI_FISSION_DEBUG"
