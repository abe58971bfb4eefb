"""Train an adapter on a curriculum, then repair the anchors that it loosened."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from statistics import median

from packgate.schemas.recipes import Recipe
from packgate.schemas.responses.training import Unfixed
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine.drift import changed_tokens
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.loop import History
from packgate_workers.engine.train import Example, Trainer
from packgate_workers.evaluation import answering
from packgate_workers.surgery import choice, repair, set_aside
from packgate_workers.surgery.curriculum import Curriculum
from packgate_workers.surgery.lessons import LeftOut, Lesson
from packgate_workers.training import batches, long_run
from packgate_workers.training.long_run import Trained

BySuite = dict[str, list[Example]]


def train(attempt: Attempt, base: Pack, curriculum: Curriculum, asked: Recipe) -> Trained:
    chosen = choice.choose(asked, curriculum.measured)
    recipe, rng, decoder = chosen.recipe, random.Random(asked.seed), answering.decoder(base)
    trainer = long_run.start(attempt, base, recipe)
    aside = set_aside.hardest(trainer.model, curriculum.of("failure"), recipe.set_aside, decoder)
    failures, anchors = _to_learn_and_to_keep(curriculum, recipe, without=aside.lessons)
    spare = _flat(_by_suite(curriculum.of("spare"), 0, recipe.spare_kl, 0))
    general = _flat(_by_suite(curriculum.of("general"), 0, recipe.general_kl, 0))
    spare_rows, general_rows = batches.endless(spare, rng), batches.endless(general, rng)

    if recipe.steering:
        wrong = [Example(lesson.prompt, list(lesson.wrong)) for lesson in curriculum.of("failure")]
        usual = _flat(anchors) + (spare or wrong) + general
        trainer.steer(rng.sample(usual, len(usual)), recipe.steering)

    def with_replay(steps: Iterable[list[Example]]) -> list[list[Example]]:
        return [
            [
                *step,
                *islice(spare_rows, recipe.spare_per_step),
                *islice(general_rows, recipe.general_per_step),
            ]
            for step in steps
        ]

    def learn(failures: BySuite, earlier: History) -> History:
        steps_left = recipe.max_steps - earlier.planned_steps if recipe.max_steps else None
        planned = with_replay(batches.plan(failures, anchors, recipe, rng)[:steps_left])
        trainer.prepare([example for step in planned for example in step])
        inputs = [base.digest, curriculum.dataset.digest, len(_flat(failures))]
        return long_run.run(attempt, trainer, planned, trainer.backward, recipe, inputs, earlier)

    history, notes, waiting = learn(failures, History(0)), [], aside.lessons
    if waiting and history.is_whole and history.planned_steps != recipe.max_steps:
        finding = set_aside.judge(trainer.model, aside, decoder)
        notes.append(str(finding))
        if finding.learn_them:
            failures, _ = _to_learn_and_to_keep(curriculum, recipe)
            history, waiting = learn(failures, history), []

    repaired = 0
    if history.is_whole:  # else its time is up
        repaired = repair.run(attempt, trainer, decoder, _flat(anchors), _flat(failures), recipe, with_replay)
    unfixed = _unfixed(trainer, curriculum, waiting, decoder)

    adapter = attempt.scratch / "adapter"
    trainer.save(adapter)
    record = long_run.record(
        history,
        repair_steps=repaired,
        chosen=chosen.reasons + notes + _on_targets(curriculum, unfixed),
        unfixed=unfixed,
        path=trainer.path,
    )
    return Trained(base, adapter, recipe, curriculum.dataset, curriculum.fingerprints, record)


def _to_learn_and_to_keep(
    curriculum: Curriculum, recipe: Recipe, without: Sequence[Lesson] = ()
) -> tuple[BySuite, BySuite]:
    failures, anchors, margin = _but(curriculum.of("failure"), without), curriculum.of("anchor"), recipe.lead
    if curriculum.measured.base_is_production:
        to_learn = _by_suite(failures, 1, 0, margin)
        to_keep = _by_suite(anchors, recipe.anchor_weight, recipe.kl, margin)
    else:
        # Another base has yet to learn the anchors, and a KL term would hold it to its own answers.
        to_learn = _by_suite(failures + anchors, 1, 0, margin)
        to_keep = _by_suite(anchors, 1, 0, margin)
    return _evened(to_learn) if recipe.even_rows else to_learn, to_keep


def _unfixed(
    trainer: Trainer, curriculum: Curriculum, aside: list[Lesson], decoder: Decoder
) -> list[Unfixed]:
    failures = _but(curriculum.of("failure"), aside)
    targets = [Example(lesson.prompt, lesson.completion) for lesson in failures]
    changed = changed_tokens(trainer.model, targets, decoder)
    missed = [lesson for lesson, count in zip(failures, changed, strict=True) if count]
    left = curriculum.left_out + [LeftOut(lesson.suite, lesson.task, "set_aside") for lesson in aside]
    left += [LeftOut(lesson.suite, lesson.task, "not_learnt") for lesson in missed]
    return [Unfixed(suite=one.suite, id=one.task.id, cause=one.cause) for one in left]


def _on_targets(curriculum: Curriculum, unfixed: list[Unfixed]) -> list[str]:
    notes = []
    sampled = sum(lesson.sampled for lesson in curriculum.lessons)
    if sampled:
        notes.append(f"Failures trained on a passing sample of the model's own: {sampled:,}.")
    causes = Counter(one["cause"] for one in unfixed)
    missed = causes.pop("not_learnt", 0)
    if causes:
        counted = ", ".join(f"{count:,} {cause}" for cause, count in causes.items())
        notes.append(f"Left unfixed: {counted}. The pack's training record lists them.")
    if missed:
        notes.append(f"Answers not learnt token for token, whose tasks may pass even so: {missed:,}.")
    return notes


def _by_suite(lessons: list[Lesson], weight: float, kl: float, margin: float) -> BySuite:
    found: BySuite = {}
    for lesson in lessons:
        found.setdefault(lesson.suite, []).append(
            Example(lesson.prompt, lesson.completion, weight, kl, margin)
        )
    return found


def _evened(by_suite: BySuite) -> BySuite:
    """The loss is a mean over tokens, in which one long reference would outweigh several short ones."""
    usual = median(len(example.completion) for example in _flat(by_suite))
    return {
        suite: [replace(example, weight=min(3, usual / len(example.completion))) for example in examples]
        for suite, examples in by_suite.items()
    }


def _but(lessons: list[Lesson], others: Sequence[Lesson]) -> list[Lesson]:
    left_out = set(others)
    return [lesson for lesson in lessons if lesson not in left_out]


def _flat(by_suite: BySuite) -> list[Example]:
    return [example for examples in by_suite.values() for example in examples]
