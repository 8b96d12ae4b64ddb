"""Logs as the tools that run and trace models write them, turned into a row for each answer.

To add a format, subclass `LogFormat` in a module of its own, and list it here.
"""

from moot.datasets.formats import atif, chat_files, inspect_logs, lm_eval, scout, swe_agent, traces

# A file is read by the first of these that fits its first record.
FORMATS = (
    inspect_logs.InspectLog(),
    scout.ClaudeCode(),
    scout.Codex(),
    atif.ATIF(),
    swe_agent.SWEAgent(),
    lm_eval.LMEval(),
    traces.Traces(),
    chat_files.StoredResponses(),
    chat_files.OneChat(),
)
