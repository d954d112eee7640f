"""Reading the options that a refusal advises, as a user's shell would."""

import re
import shlex

_OPTIONS = re.compile(r"add ((?: ?--[a-z-]+ (?:(?:'[^']*'|\\')+|[\w-]+))+)")


def advised(message):
    """The arguments of each piece of advice."""
    return [shlex.split(options) for options in _OPTIONS.findall(str(message))]
