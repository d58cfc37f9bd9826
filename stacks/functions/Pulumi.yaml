name: functions
description: One program, deployed to a development and to a production namespace.
runtime: python
