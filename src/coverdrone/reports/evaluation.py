"""The report of `coverdrone eval --out`."""

from coverdrone.evaluation.trial import Trial
from coverdrone.reports.curves import curve_charts, curves_table
from coverdrone.reports.episodes import episodes_table
from coverdrone.reports.page import Report
from coverdrone.reports.scores import Scored, eval_tables, trial_note
from coverdrone.reports.table import pilot_label


def evaluation_report(scored: Scored, trial: Trial) -> Report:
    labels = [pilot_label(pilot) for pilot, _ in scored]
    scores = {
        f"{label} #{number}" if labels.count(label) > 1 else label: score
        for number, (label, (_, score)) in enumerate(zip(labels, scored, strict=True), 1)
    }
    curves = {label: score.curves for label, score in scores.items()}
    episodes = episodes_table({"pilot": ""}, [([label], score) for label, score in scores.items()], trial)
    return Report(
        "Scores",
        [trial_note(trial)],
        [*eval_tables(scored, trial), *curve_charts(curves, trial, "episodes")],
        [episodes, curves_table(curves, "pilot", "episodes")],
    )
