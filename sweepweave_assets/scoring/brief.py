"""Whether a world is what its config asks for: its language, person, tense, cast, outline and length."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from branchwork_resources import text
from branchwork_resources.phrases import listed
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring.likeness import embed
from sweepweave_assets.scoring.reader import Excerpt
from sweepweave_assets.scoring.reader.finding import quoted
from sweepweave_assets.scoring.reader.speech import names, story
from sweepweave_assets.scoring.reader.voice import knows, language_of, persons, strays, tenses
from sweepweave_assets.scoring.verdict import Fault, Loss, shortfall

BEAT = 0.25
"""How like a beat of the outline some passage must be."""


def _told(excerpts: Sequence[Excerpt]) -> list[str]:
    return [story(excerpt) for excerpt in excerpts if excerpt.kind != "option"]


def _language(excerpts: Sequence[Excerpt]) -> str:
    return language_of(" ".join(_told(excerpts))[:5000])


def _person(excerpts: Sequence[Excerpt], language: str) -> str | None:
    """The person whose pronouns are in a fifth of the passages or more, or else the third."""
    if not knows(language):
        return None
    told = _told(excerpts)
    used = Counter(person for prose in told for person in persons(prose, language))
    return next((person for person, count in used.most_common(1) if 5 * count >= len(told)), "third")


def _tense(excerpts: Sequence[Excerpt], language: str) -> str | None:
    """The tense of two thirds of the verbs, if any is."""
    used = sum((tenses(prose, language) for prose in _told(excerpts)), Counter[str]())
    return next((tense for tense, count in used.most_common(1) if count >= max(5, 2 * used.total() / 3)), None)


def voiced(excerpts: Sequence[Excerpt], config: Config | None) -> list[Excerpt]:
    """The excerpts, held to the language, person and tense that were asked for, or else to the world's own."""
    language = (config and config.language) or _language(excerpts)
    person = (config and config.person) or _person(excerpts, language)
    tense = (config and config.tense) or _tense(excerpts, language)
    return [replace(excerpt, language=language, person=person, tense=tense) for excerpt in excerpts]


def brief_faults(excerpts: Sequence[Excerpt], config: Config | None) -> Iterator[Fault]:
    told, language = _told(excerpts), _language(excerpts)
    foreign = sum(strays(prose, excerpts[0].language or language) for prose in told)
    if 4 * foreign > len(told):
        yield Fault("wrong language", f"{foreign} of {len(told)} passages are not in {excerpts[0].language}.")
    if not config:
        return
    if config.person and (person := _person(excerpts, language)) not in (None, config.person):
        yield Fault("wrong person", f"It is told in the {person} person, and the {config.person} was asked for.")
    if config.tense and (tense := _tense(excerpts, language)) not in (None, config.tense):
        yield Fault("wrong tense", f"It is told in the {tense} tense, and the {config.tense} was asked for.")
    # The player may be only "you" or "I".
    prose, player = " ".join(excerpt.text for excerpt in excerpts), excerpts[0].cast[0]
    if absent := [m.name for m in config.cast[: config.characters] if m.name != player and not names(prose, m.name)]:
        yield Fault("missing cast", f"The prose never names {listed(absent)}.")
    # An outline in another language than the story's cannot be compared with it.
    if config.outline and language_of(" ".join(config.outline)) == language:
        pieces = [*told, *(sentence for passage in told for sentence in text.sentences(passage))]
        vectors = embed([*config.outline, *pieces])
        for beat in config.outline:
            if max(vectors[beat] @ vectors[piece] for piece in pieces) < BEAT:
                yield Fault("missing beat", f"No passage tells the outline's {quoted(beat)}")
                return


def length_loss(excerpts: Sequence[Excerpt], config: Config | None) -> Loss:
    """Scenes may be a third shorter or longer than was asked."""
    lengths = [len(text.words(excerpt.text)) for excerpt in excerpts if excerpt.kind == "scene"]
    if not config or not config.words or not lengths:
        return Loss(0, "")
    share = fmean(shortfall(min(n, config.words) / max(n, config.words), 0.7, 0.2) for n in lengths)
    return Loss(share / 3, f"Scenes have about {fmean(lengths):.0f} words, and {config.words} were asked for.")
