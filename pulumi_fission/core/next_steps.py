"""The steps that put a failure right, where each front end has its own way to take them.

The core names a step, and a front end words it: `pulumi_fission/next_steps.py` does so for Pulumi.
"""

from collections.abc import Mapping
from enum import Enum


class NextStep(Enum):
    """What the user should do. The value is its wording for a front end that gives none, and `{...}` is a fact."""

    FIX_CODE = "Fix it and deploy again."
    FIX_ARGUMENTS = "Fix that and deploy again."
    RAISE_BUILDER_MEMORY = "Use fewer dependencies, or raise that limit in the Environment's builder_container."
    RAISE_FETCHER_MEMORY = (
        "Use fewer dependencies, or raise the limit of the container `fetcher` in the Environment's builder_pod_spec."
    )
    FINISH = "Deploy it again to finish."
    ALLOW_MORE_TIME = "Deploy it again, and allow more time."
    RENAME_OR_ADOPT = "Choose another name, or adopt it."
    KEEP_BY_ALIAS = "Another resource of the same owner has that name."
    FORGET = "Stop managing it, or adopt it again."
    REPLACE = "Undo that change, or delete it and deploy it again."
    READ_AGAIN = "read it again."
    DEPLOY_OLD_CODE = "Deploy its code again."
    INCLUDE_TRIGGER = "Delete that trigger too."
    REMOVE_WEIGHT = "Take {function} out of the trigger's function_weights."
    REMOVE_TRIGGER = "Point the trigger at another Function, or delete it too."


# A front end's own words for some of the steps.
Wording = Mapping[NextStep, str]


def in_words(step: NextStep, wording: Wording, **facts: str) -> str:
    return wording.get(step, step.value).format(**facts)
