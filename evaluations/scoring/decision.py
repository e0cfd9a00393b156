"""What a board says about which tool to choose. Every sentence is made from its figures."""

from dataclasses import dataclass

from evaluations.scoring import wording
from evaluations.scoring.board import Board, Mean, Row
from evaluations.scoring.breakdown import GROUPINGS, groups_by
from evaluations.scoring.comparison import compare
from evaluations.scoring.planning import make_plan
from evaluations.wording import count

GAP_WORTH_FINDING = 0.1
FEWEST_IN_GROUP = 3
MOST_STRENGTHS = 4


@dataclass(frozen=True)
class Decision:
    leader: str | None  # The one tool with the top score.
    decided: bool  # It is ahead of every other tool beyond chance, and nothing is pending.
    recommendation: str
    next_steps: list[str]


def entrants(board: Board) -> list[Row]:
    return [row for row in board.rows if row.attempted]


def leader_of(board: Board) -> str | None:
    rows = entrants(board)
    alone = rows and rows[0].solved and (len(rows) == 1 or rows[1].rank > 1)
    return rows[0].tool.name if alone else None


def decide(board: Board) -> Decision:
    rows, leader = entrants(board), leader_of(board)
    if len(rows) < 2:
        alone = f"only {rows[0].tool.name} has results" if rows else "no tool has a result"
        return Decision(leader, False, f"No clear winner: {alone}.", ["Let two tools take the same tasks."])
    first = rows[0]
    rivals = [row for row in rows[1:] if row.best_rank == 1] or rows[1:2]
    proven = leader and first.worst_rank == 1 and rivals[0].best_rank > 1
    standing = f"{wording.amount(first.solved)} of {count(first.tasks, board.layout.task_noun)}"
    if proven and not board.provisional:
        runner_up = f"{wording.amount(rows[1].solved)} for {rows[1].tool.name}"
        sentence = f"Choose {leader}: it solved {standing}, against {runner_up}, a lead beyond chance."
        return Decision(leader, True, sentence, [])
    if board.provisional and (proven or not first.solved):
        sentence = "No clear winner yet, because some results may still change."
    elif leader:
        names = _listed([row.tool.name for row in rivals])
        sentence = f"No clear winner: {leader} solved the most, {standing}, but {names} could be as good."
    else:
        names = _listed([row.tool.name for row in rows if row.rank == 1], "and")
        sentence = f"No clear winner: {names} each solved {standing}."
    return Decision(leader, False, sentence, _next_steps(board, first, rivals[0], proven=bool(proven)))


def per_solved_task(mean: Mean, row: Row) -> float | None:
    """What the tool spent for each task that it solved, its failed attempts included."""
    return mean.value * row.attempted / row.solved if mean.value is not None and row.solved else None


def strengths(board: Board) -> dict[int, list[str]]:
    """By tool id, the groups of tasks on which it alone scored highest, the widest lead first."""
    rows = entrants(board)
    leads: dict[int, list[tuple[float, str]]] = {row.tool.id: [] for row in rows}
    for grouping, (label, _) in GROUPINGS.items() if len(rows) > 1 else ():
        groups = groups_by(board.sheet, rows, grouping)
        for group in groups if len(groups) > 1 else ():
            best, second = sorted(range(len(rows)), key=lambda index: -group.shares[index].solved)[:2]
            top, next_best = group.shares[best], group.shares[second]
            if group.tasks >= FEWEST_IN_GROUP and top.solved > next_best.solved:
                against = wording.amount(next_best.solved)
                figures = f"{wording.amount(top.solved)} of {group.tasks:,}, against {against}"
                leads[rows[best].tool.id].append(
                    (top.solved - next_best.solved, f"{label.capitalize()} {group.name}: {figures}")
                )
    return {
        tool: [text for _, text in sorted(found, key=lambda lead: -lead[0])[:MOST_STRENGTHS]]
        for tool, found in leads.items()
    }


def solved_alone(board: Board) -> dict[int, int]:
    """By tool id, the tasks that no other tool solved."""
    counts = {tool.id: 0 for tool in board.sheet.lines}
    for results in zip(*(line.results for line in board.sheet.lines.values()), strict=True):
        solvers = [tool for tool, result in zip(counts, results, strict=True) if result and result.score]
        if len(solvers) == 1:
            counts[solvers[0]] += 1
    return counts


def _next_steps(board: Board, first: Row, rival: Row, *, proven: bool) -> list[str]:
    steps = []
    if why := wording.unsettled(sum(row.pending for row in board.rows), board.sheet.validating):
        steps.append(f"Let the queue finish: {why}.")
    if proven:
        return steps
    steps += [
        f"Let {row.tool.name} take the {count(row.tasks - row.attempted, 'task')} that it has not attempted."
        for row in (first, rival)
        if row.attempted < row.tasks
    ]
    pair, found = f"{first.tool.name} and {rival.tool.name}", compare(board.sheet, first.tool, rival.tool)
    if found.winner:
        steps.append(
            f"{pair} differ when tested alone ({wording.p_text(found.p_value)}), but among "
            f"{count(len(entrants(board)), 'tool')} such a gap comes by chance more often. "
            "More tasks would tell."
        )
    elif found.more_tasks:
        steps.append(
            f"If the gap between {pair} is real, about {count(found.more_tasks, 'more task')} would show it."
        )
    else:
        tasks = count(make_plan(board, GAP_WORTH_FINDING).tasks, "task")
        steps.append(
            f"Finding a gap of {GAP_WORTH_FINDING * 100:g} points between {pair} would take about {tasks}."
        )
    prices = [(per_solved_task(row.cost_usd, row), row.tool.name) for row in (first, rival)]
    known = sorted((price, name) for price, name in prices if price is not None)
    if len(known) == 2 and known[0][0] < known[1][0]:
        (low, cheaper), (high, _) = known
        steps.append(
            f"If you must choose now, {cheaper} is the cheaper of the two: "
            f"{wording.dollars(low)} for a solved task, against {wording.dollars(high)}."
        )
    return steps


def _listed(names: list[str], joint: str = "or") -> str:
    if len(names) > wording.NAMED_RIVALS + 1:
        names = [*names[: wording.NAMED_RIVALS], f"{len(names) - wording.NAMED_RIVALS} others"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
