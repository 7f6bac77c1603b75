"""How a story is told: what the model is told of it, and the few words that frame it."""

import random
from typing import NamedTuple

from sweepweave_assets.configs import Config, catalog
from sweepweave_assets.configs.config import Person, Tense
from sweepweave_assets.configs.languages import language_name
from sweepweave_assets.generation.drafting.prose import LONGEST_ROLE

SCENE_WORDS = 60
STOCK_WORDS = (
    "eyes", "eye", "gaze", "voice", "tone", "brow", "brows", "eyebrow", "eyebrows", "expression", "face", "lips", "jaw",
    "heart", "breath", "whisper", "sigh", "nod", "nods", "nodded", "smile", "smiles", "smiled", "glint", "trembling",
    "mysterious", "cryptic", "palpable", "testament", "mix", "mixture", "dimly", "air", "scent", "weight", "tension",
    "hand", "hands", "finger", "fingers", "palm", "palms", "grip", "fists", "mouth", "words", "stare", "glance", "grin",
    "demeanor", "softens", "echoing", "shadows",
)  # fmt: skip
"""Words with which models report a feeling in place of an event. No instruction keeps a small model from them."""


class Frame(NamedTuple):
    """The only words of a world that its model did not write, and for its prompts, which `you` those use."""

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
    def __init__(self, config: Config) -> None:
        self.person: Person = config.person or "second"
        self.tense: Tense = config.tense or "present"
        self.language, self.words = config.language or "en", config.words or SCENE_WORDS
        self.frame = _FRAMES.get(self.language, _WORDLESS)
        self._authored = bool(config.premise or config.outline or config.notes)
        self.genre = config.genre or (None if self._authored else random.Random(config.seed).choice(catalog.GENRES))
        self._notes = config.notes
        # The example would pull against another language, or a style of the batch's own.
        self.by_example = self.language == "en" and not config.notes and not config.prompts
        self.in_language = "" if self.language == "en" else f" in {language_name(self.language)}"
        # A small model answers an English label in English, whatever it was told before.
        self.reminder = self.in_language and f" ({self.frame.in_language or self.in_language.strip()})"

    @property
    def telling(self) -> str:
        person = _PERSONS[self.person] if self.language == "en" else f"the {self.person} person"
        person += f' ("{self.frame.you}")' if self.person == "second" and self.frame.you else ""
        return f"Write{self.in_language and self.in_language + ','} in {person} and the {self.tense} tense."

    @property
    def manner(self) -> str:
        """Ends an instruction to write. An example does as well, unless an author's words pull another way."""
        return "" if self.by_example and not self._authored else f" {self.telling}"

    @property
    def system(self) -> str:
        rules = (
            "You write branching stories in plain words: concrete objects, deeds, and blunt dialogue. "
            "It is always clear who does what, and why. Something new happens in every sentence."
        )
        style = f"House style: {self._notes}" if self._notes else "The stories suit readers of twelve and up."
        return f"{rules} {self.telling} {style}"

    def at_least(self, words: int) -> int:
        """Words cannot be counted by their spaces in every script."""
        return 1 if self.language in ("ja", "zh", "th") else words

    def hero(self, name: str) -> str:
        """What instructions call the player. A model that is given the name slips into the third person."""
        return {"first": "I", "second": "you", "third": name}[self.person]

    def towards(self, name: str, deed: str) -> str:
        """A deed that is done to "the hero", in this voice."""
        whom, whose = {"first": ("me", "my"), "second": ("you", "your"), "third": (name, f"{name}'s")}[self.person]
        return deed.replace("the hero's", whose).replace("the hero", whom)

    def says(self, name: str) -> str:
        """What goes before a speech."""
        return f"{name} {'says' if self.tense == 'present' else 'said'}," if self.language == "en" else f"{name}:"

    def deed(self, name: str, nature: str, verb: str = "will") -> str:
        """The label of an option. What completes it is a command, where `Option` draws a speech or a question."""
        hero, am = self.hero(name), {"first": "am", "second": "are", "third": "is"}[self.person]
        return f"If {hero} {am} {nature}, {hero} {verb}{self.reminder}"

    def introduction(self, name: str, role: str) -> str:
        """A role that ran on to its limit of words would end in mid-phrase."""
        role = role if len(role.split()) != LONGEST_ROLE else ""
        words = self.frame.you_are if self.person == "second" else self.frame.you_play
        return words.format(", ".join(filter(None, [name, role])))
