name: typescript-express
description: An Express service in TypeScript, with no build set-up
runtime: python
