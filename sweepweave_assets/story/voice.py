"""The language, person, tense and style of a story, as the phrases that its prompts and its fixed lines use."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from branchwork_resources.models.language.pattern import Pattern, one_of, sequence
from sweepweave_assets.configs import Config, catalog
from sweepweave_assets.configs.config import Person, Tense
from sweepweave_assets.configs.languages import language_name
from sweepweave_assets.story.prose import LONGEST_ROLE

SCENE_WORDS = 60


class Frame(NamedTuple):
    """The fixed phrases of one language: those that Branchwork adds to a world, and two that prompts use."""

    you_are: str
    you_play: str
    act: str
    the_end: str
    in_language: str = ""
    you: str = ""


_FRAMES = {
    "en": Frame("You are {}.", "You play {}.", "Act {}", "The End"),
    "fr": Frame("Vous êtes {}.", "Vous incarnez {}.", "Acte {}", "Fin", "en français", "vous"),
    "es": Frame("Eres {}.", "Interpretas a {}.", "Acto {}", "Fin", "en español", "tú"),
    "it": Frame("Sei {}.", "Interpreti {}.", "Atto {}", "Fine", "in italiano", "tu"),
    "pt": Frame("Você é {}.", "Você interpreta {}.", "Ato {}", "Fim", "em português"),
    "de": Frame("Du bist {}.", "Du spielst {}.", "Akt {}", "Ende", "auf Deutsch", "du"),
    "nl": Frame("Je bent {}.", "Je speelt {}.", "Akte {}", "Einde", "in het Nederlands"),
    "pl": Frame("Twoja postać to {}.", "Twoja postać to {}.", "Akt {}", "Koniec", "po polsku"),
    "ru": Frame("Вы — {}.", "Ваш персонаж — {}.", "Акт {}", "Конец", "по-русски", "вы"),
    "ja": Frame("あなたは{}。", "主人公は{}。", "第{}幕", "終わり", "日本語で"),
    "zh": Frame("你是{}。", "你扮演{}。", "第{}幕", "完", "用中文"),
    "ko": Frame("당신은 {}입니다.", "주인공은 {}입니다.", "{}막", "끝", "한국어로"),
}
_WORDLESS = Frame("{}.", "{}.", "{}", "∎")
_PERSONS = {
    "first": 'the first person ("I")',
    "second": 'the second person ("you")',
    "third": "the third person",
}


class Voice:
    """The language, person, tense and house style of one story."""

    def __init__(self, config: Config, rules: str = "", roomy: bool = False) -> None:
        self.person: Person = config.person or "second"
        self.tense: Tense = config.tense or "present"
        self.language, self.words = config.language or "en", config.words or SCENE_WORDS
        self.roomy = roomy
        self.frame = _FRAMES.get(self.language, _WORDLESS)
        self.authored = bool(config.premise or config.outline)
        own_style = self.authored or config.notes or config.reading_age
        self.genre = config.genre or (None if own_style else random.Random(config.seed).choice(catalog.GENRES))
        age = f"Use short sentences and words that a reader aged {config.reading_age} knows." * bool(config.reading_age)
        self.house_rules = " ".join(filter(None, [rules, age, config.notes]))
        # The example would pull against another language or the batch's own prompts, and would limit a strong model.
        self.by_example = self.language == "en" and not config.prompts and not roomy
        self.holds_openings = self.language == "en" and not roomy
        self.in_language = "" if self.language == "en" else f" in {language_name(self.language)}"
        # A small model answers an English label in English, whatever it was told before.
        self.reminder = self.in_language and f" ({self.frame.in_language or self.in_language.strip()})"
        self._own_notes = " ".join(filter(None, [age, config.notes]))

    @property
    def telling(self) -> str:
        """The instruction that says in which language, person and tense to write."""
        person = _PERSONS[self.person] if self.language == "en" else f"the {self.person} person"
        person += f' ("{self.frame.you}")' if self.person == "second" and self.frame.you else ""
        return f"Write{self.in_language and self.in_language + ','} in {person} and the {self.tense} tense."

    @property
    def system(self) -> str:
        """The default system message."""
        style = (
            "You write interactive fiction in plain, exact words: things that can be touched, deeds, and blunt "
            "dialogue. You never explain feelings or morals."
        )
        rules = self.house_rules and f" These rules come before all others: {self.house_rules}"
        return f"{style} {self.telling}{rules}"

    @property
    def last_words(self) -> str:
        """The reminder that ends every instruction, since a small model heeds that more than the system message."""
        telling = "" if self.by_example and not self.authored else self.telling
        return " ".join(filter(None, [telling, self._own_notes and f"Remember: {self._own_notes}"]))

    def hero(self, name: str) -> str:
        """Return what instructions call the player. A model that is given the name slips into the third person."""
        return {"first": "the narrator", "second": "you", "third": name or "the hero"}[self.person]

    @property
    def hero_is(self) -> str:
        """`I am`, `You are` or `The hero is`, according to the person in which the story is told."""
        return {"first": "I am", "second": "You are", "third": "The hero is"}[self.person]

    def subject(self, name: str) -> str:
        """Return the word with which a sentence about the player starts."""
        return {"first": "I", "second": "You", "third": name}[self.person]

    @property
    def hero_could(self) -> str:
        """`I could`, `you could` or `the hero could`, according to the person in which the story is told."""
        return {"first": "I could", "second": "you could", "third": "the hero could"}[self.person]

    def starting(self, starts: Sequence[str], rest: Pattern) -> Pattern:
        """Return a pattern that holds a small writer to one of these English openings, or else `rest` alone."""
        return sequence(one_of(*starts), " ", rest) if starts and self.holds_openings else rest

    def introduction(self, name: str, role: str) -> str:
        """Return the opening's first line. A role that ran on to its limit of words is left out, as it has no end."""
        role = role if len(role.split()) != LONGEST_ROLE else ""
        words = self.frame.you_are if self.person == "second" else self.frame.you_play
        return words.format(", ".join(filter(None, [name, role]))) if name or role else ""
