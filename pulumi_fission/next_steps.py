"""What a Pulumi user is told to do after a failure. The plugin, the dynamic providers and the commands share it."""

from pulumi_fission.core.next_steps import NextStep, Wording

PULUMI_WORDING: Wording = {
    NextStep.FIX_CODE: "Fix it and run pulumi up again.",
    NextStep.FIX_ARGUMENTS: "Fix that and run pulumi up again.",
    NextStep.RAISE_BUILDER_MEMORY: f"{NextStep.RAISE_BUILDER_MEMORY.value} Then run pulumi up again.",
    NextStep.RAISE_FETCHER_MEMORY: f"{NextStep.RAISE_FETCHER_MEMORY.value} Then run pulumi up again.",
    NextStep.FINISH: "Run pulumi up again to finish.",
    NextStep.ALLOW_MORE_TIME: "Run pulumi up again, or raise custom_timeouts.",
    NextStep.RENAME_OR_ADOPT: "Choose another name, or adopt it: pulumi import fission:index:{kind} {resource} {id}",
    NextStep.KEEP_BY_ALIAS: "If you renamed that resource, give the new one an alias to the old name.",
    NextStep.FORGET: "Forget it with `pulumi state delete`, then import it if this stack should have it.",
    NextStep.REPLACE: "Undo that change, or make it anew: pulumi up --replace URN.",
    NextStep.READ_AGAIN: "run pulumi refresh.",
    NextStep.DEPLOY_OLD_CODE: "Put its code back in the program, and run pulumi up.",
    NextStep.INCLUDE_TRIGGER: "Include the trigger in the command: --target '{trigger}'",
    NextStep.REMOVE_WEIGHT: (
        "Take {function} out of the trigger's function_weights. If ignore_changes lists function_weights, "
        "remove that: it keeps old Functions in the route, and a canary's moves last without it."
    ),
    NextStep.REMOVE_TRIGGER: "Point the trigger at another Function, or remove it from the program too.",
}
