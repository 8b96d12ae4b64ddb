"""Public data sets, in the forms that their authors and the hub publish.

To add one, subclass `PublishedSet` in a module of its own, and list it here.
"""

from moot.datasets.published import (
    big_bench_mistake,
    boolq,
    gsm8k,
    mctest,
    mtrag,
    multiple_choice,
    nyu,
    qags,
    quality,
    tau_bench,
    truthfulqa,
)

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
    tau_bench.TauBench(),
    big_bench_mistake.BigBenchMistake(),
    qags.QAGS(),
    mtrag.MTRAG(),
)
