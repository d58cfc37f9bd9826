"""Environment, Package, Function, HTTPTrigger and TimeTrigger as `pulumi.dynamic` resources, which need no plugin."""

from pulumi_fission.dynamic.resources import Environment, Function, HTTPTrigger, Package, TimeTrigger

__all__ = ["Environment", "Function", "HTTPTrigger", "Package", "TimeTrigger"]
