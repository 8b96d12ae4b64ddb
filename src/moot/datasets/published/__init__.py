"""Public data sets, in the forms that their authors and the hub publish.

To add one, subclass `PublishedSet` in a module of its own, and list it here.
"""

from moot.datasets.published import boolq, gsm8k, mctest, multiple_choice, nyu, quality, truthfulqa

# A table is read by the first of these whose columns it has.
PUBLISHED_SETS = (
    quality.QuALITY(),
    mctest.MCTest(),
    gsm8k.GSM8K(),
    truthfulqa.TruthfulQA(),
    multiple_choice.ListedOptions(),
    multiple_choice.MMLU(),
    boolq.BoolQ(),
    nyu.NYUDebates(),
)
