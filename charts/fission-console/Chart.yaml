apiVersion: v2
name: fission-console
description: A multi-tenant web UI and API, for a cluster that already runs Fission.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [fission, serverless, console]
