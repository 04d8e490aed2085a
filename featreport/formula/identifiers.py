"""Whether a factor's levels may be people's IDs, which tables, reports and records do not list."""

import re

MOST_LISTED_LEVELS = 30  # nothing in the data tells fifty states from fifty people
_FEWEST_IDS = 10
_ID = re.compile(
    r"id( .*)?|(.* )?(\w*id|subj|subject|patient|participant|person|respondent|individual"
    r"|student|pupil|employee|customer|user|email|ssn|mrn|surname)s?"
    r"( ?(no|nr|num|number|code|name))?"
    r"|((first|last|full) ?)?name"
)
_ENDS_LIKE_ID = re.compile(r".*(ac|gr|lip|flu|br|qu|sol|pa|val|[^ ]o)ids?")


def words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower().strip()


def may_be_ids(label: str, levels: int) -> bool:
    """`label` is a column's name, or an expression such as factor(pid)."""
    if not _FEWEST_IDS <= levels <= MOST_LISTED_LEVELS:
        return levels > MOST_LISTED_LEVELS
    names = map(words_of, re.split(r"[(),]", label))
    return any(_ID.fullmatch(name) and not _ENDS_LIKE_ID.fullmatch(name) for name in names)
