"""`pulumi-resource-fission`: Pulumi's provider protocol, translated onto the core's lifecycle."""
