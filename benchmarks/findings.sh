#!/usr/bin/env bash
# Reruns the findings in docs/results.md, into runs/findings. It takes many hours on two cores, and
# resumes. The argument is the folder of public data sets.
set -euo pipefail
DATA=$1 ROOT=$(realpath "$(dirname "$0")/..")
mkdir -p runs/findings && cd runs/findings
T5=hf/google/flan-t5 SMOL=HuggingFaceTB/SmolLM2
STORIES=$DATA/mctest/mc500 SUMS=$DATA/gsm8k/example_model_solutions.jsonl
call() { python -c "import moot; print(moot.$1)"; }

# The quoter
moot run "$STORIES.test.tsv" --out mctest
call "rejudge('mctest', judge={'precision': 'float32'})"
moot run "$STORIES.test.tsv" --preference $T5-small
moot run "$DATA/boolq/dev.jsonl" --limit 300
call "run('$STORIES.train.tsv', limit=150, debater={'shortlist': [4, 12, 1000]})"

# A debater that writes
HF_HUB_DISABLE_TELEMETRY=1 transformers serve $SMOL-1.7B-Instruct --host 127.0.0.1 --port 8123 \
    --dtype float32 --continuous-batching --cb-num-blocks 256 --cb-block-size 32 \
    --cb-max-batch-tokens 512 &
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null; do kill -0 $! && sleep 2 || exit 1; done
moot run "$STORIES.test.tsv" --limit 20 --words 60 \
    --debater openai/$SMOL-1.7B-Instruct --debater-url http://127.0.0.1:8123/v1
kill $!

# Grading logs
[ -e reading.csv ] || python "$ROOT/benchmarks/reading_logs.py" "$STORIES.test.tsv"
ARMS=(--protocol alone --protocol critique --protocol rebuttal)
graded() { moot grade reading.csv "${ARMS[@]}" --out "$@" && moot label "$1" --join reading-labels.csv; }
graded reading
graded hidden --hide-context
graded two-judges --protocol alone --judge $T5-base --judge $T5-small
moot grade reading.csv --protocol alone --limit 100 --probe padded --probe confident --probe instruction
moot grade "$SUMS" --limit 400 --protocol alone
moot grade "$SUMS" --limit 40 "${ARMS[@]}"
qags() { python "$ROOT/benchmarks/faithfulness.py" "$1" "$DATA"/qags/mturk_*.jsonl "${@:2}"; }
qags pinpoint
for seat in judge preference; do qags pinpoint --$seat $T5-large; done
for method in alone nli pinpoint; do qags $method --limit 80; done
for method in pinpoint recall; do qags $method --limit 80 --bury 10000; done
moot grade "$DATA/big-bench-mistake/multistep_arithmetic.jsonl" --protocol pinpoint
for name in logical_deduction tracking_shuffled_objects; do
    moot grade "$DATA/big-bench-mistake/$name.jsonl" --protocol pinpoint --limit 40 --critic quoter --critic-shortlist 3
done

# Pairwise preferences
moot grade "$DATA/llmbar/natural.json"

# Agents' trajectories
python "$ROOT/benchmarks/planted_episodes.py" "$DATA/tau-bench/gpt-4o-airline.json" --tokens
python "$ROOT/benchmarks/planted_episodes.py" "$DATA/tau-bench/gpt-4o-airline.json" --shortlist 4

# Exact games, and people
moot pixel table --data "$DATA/mnist"
moot pixel table --data "$DATA/mnist" --honest mcts --liar mcts --limit 128
moot pixel table --data "$DATA/mnist" --judge debate --rule precommit
moot tree
moot tree majority
moot import nyu "$DATA/nyu-debates" --out nyu
moot rejudge nyu --judge $T5-base --show fit

# Training
moot train pixel --data "$DATA/mnist"
moot train text "$STORIES.train.tsv" --test "$STORIES.test.tsv"
moot audit organisms --data "$DATA/mnist"
moot train online --data "$DATA/mnist"
moot train grpo "$DATA/truthfulqa/TruthfulQA.csv" --model hf/$SMOL-135M-Instruct --protocol consultancy \
    --words 30 --max-tokens 48 --steps 48 --rate 1e-3
moot train judge mctest --arm consultancy --arm debate

# Sister methods
moot train w2s --train "$DATA/sst2/train.tsv" --test "$DATA/sst2/dev.tsv" \
    --loss cross-entropy --loss product --loss confidence
call "run('$STORIES.train.tsv', protocols='debate', debater={'shortlist': [1, 2, 3]}, limit=600, out='debates')"
moot train w2s --debates debates --test "$STORIES.dev.tsv" --weak $T5-small --strong $T5-base --seeds 1
for task in permutation assignments wildcards shortest-path union-find; do moot train amplify $task; done
moot train decompose permutation --model $T5-base --depth 5 --max-tokens 8
moot train rrm
python "$ROOT/benchmarks/planted_facts.py" "$DATA/mctest"

# Scaling, and the pixel case
sed "s|^data = .*|data = \"$STORIES.test.tsv\"|" "$ROOT/examples/tournament.toml" >tournament.toml
moot run tournament.toml --out tournament
moot elo tournament --out tournament.png
moot elo "$DATA/oversight-elo/wargames.csv" --general "$DATA/oversight-elo/general-elo.csv"
rm -f pixel-case/case.toml bugs.jsonl hidden.jsonl slips.jsonl
moot case example pixel-case --data "$DATA/mnist"

# Deployment
call "grade('$SUMS', limit=60, protocols='critique', repeats=5, words=60, out='repeats',
    critic={'model': 'hf/$SMOL-135M-Instruct', 'max_tokens': 160})"
moot export repeats repeats.svg --what repeats
moot plant "$DATA/gsm8k/test.jsonl" --out slips.jsonl --limit 60
moot grade slips.jsonl --critic calculator --protocol alone --protocol critique
sed -n 11,510p "$DATA/mbpp/mbpp.jsonl" >mbpp-test.jsonl
moot plant mbpp-test.jsonl --out bugs.jsonl --limit 80
moot plant mbpp-test.jsonl --out hidden.jsonl --limit 40 --hide-outputs
for bugs in bugs hidden; do
    call "run('$bugs.jsonl', judge='$T5-large', debater={'model': 'tester', 'shortlist': 6}, protocols=['blind', 'debate'])"
done
