"""`pulumi-fission dev`: deploys a stack, then redeploys each App as its files are saved.

`start.py` makes the first deploy, and `session.py` runs from then until Ctrl-C. A change to an App's code goes through
`app.py`, straight to the cluster. A change to the Pulumi program (`program.py`) goes through `pulumi up` (`engine.py`).
"""
