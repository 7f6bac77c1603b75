"""English words that tell what kind of thing a name stands for."""

from branchwork_resources.text import word_set
from lore_assets.entry import Kind

HONORIFICS = word_set(
    "mr mrs ms miss dr sir madam madame dame lady lord master mistress monsieur mademoiselle herr frau"
)
WOMENS_TITLES = word_set(
    """aunt baroness countess dame duchess empress frau lady madam madame mademoiselle miss mistress mother mrs ms
    princess queen sister"""
)
MENS_TITLES = word_set(
    "baron brother count duke earl emperor father herr king lord master monsieur mr prince sir uncle"
)
KIN = word_set(
    "aunt brother cousin daughter father grandfather grandmother husband mother nephew niece sister son uncle wife"
)
"""Words for relatives. They get no entry, since `her sister` means different people in a long story."""
RANKS = word_set(
    """abbot admiral aunt baron baroness bishop brother captain chief colonel commander constable count countess
    detective doctor duchess duke earl emperor empress father general governor inspector judge king lieutenant major
    mayor mother officer president prince princess professor queen reverend sergeant sheriff sister uncle"""
)
TITLES = HONORIFICS | RANKS
_PEOPLE = word_set(
    """apprentice assassin baby baker beggar blacksmith butler clerk cook cousin daughter dragon driver executioner
    farmer ferryman fisherman footman gardener ghost grandfather grandmother guard healer hermit hunter husband
    innkeeper keeper knight landlady landlord librarian maid merchant messenger monk nephew niece nun nurse pilot priest
    priestess robot sailor servant shepherd soldier son sorcerer sorceress spy stranger teacher thief widow wife witch
    wizard"""
)
_PLACES = word_set(
    """abbey academy alley arena attic avenue barn bay beach bridge cabin camp canal canyon capital castle cathedral
    cave cavern cellar cemetery chamber chapel church citadel city cliff coast colony cottage court courtyard cove crypt
    desert dock dungeon empire factory farm field forest fort fortress garden glade gorge graveyard grove hall harbor
    harbour hill hills hospital hotel house hut inn island isle jungle keep kingdom kitchen laboratory lake library
    lighthouse manor mansion market marsh meadow mill monastery moor mountain mountains museum ocean office orchard
    palace park peak planet pond pool port prison province quay realm river road ruins school sea shop shore shrine
    square station street swamp tavern temple theater theatre tomb tower town tunnel university valley village
    warehouse wood woods workshop"""
)
_THINGS = word_set(
    """amulet armor armour artefact artifact axe bell blade boat book bottle bracelet cake candle chalice cloak coin
    compass crown crystal dagger diary fan flask gem gloves goblet grail gun helmet jewel journal key knife lamp lantern
    ledger letter locket map mask medallion mirror necklace orb painting pendant photograph pistol potion relic rifle
    ring scepter sceptre scroll shield ship spear staff stone sword talisman tome treasure wand watch"""
)
_EVENTS = word_set(
    """ambush banquet battle ceremony coronation crusade dance duel earthquake eclipse election eruption execution
    expedition famine feast festival flood funeral game invasion massacre murder mutiny party pilgrimage plague race
    rebellion revolt revolution riot riots ritual shipwreck siege storm tournament trial uprising voyage war wars
    wedding"""
)
NOUNS: dict[str, Kind] = {
    **dict.fromkeys(_PLACES, "location"),
    **dict.fromkeys(_THINGS, "item"),
    **dict.fromkeys(_EVENTS, "event"),
    **dict.fromkeys(_PEOPLE | (RANKS - {"count", "general", "major", "chief"}), "character"),
}
SURNAMES = word_set(
    "bell bridge cave church field forest grove hill key lake marsh moor ring shore stone temple wood woods"
)
"""Nouns that say nothing of a name such as `Odile Marsh`, unless `the` stands before it."""

SPEECH = word_set(
    """added answered asked asks continued cried demanded exclaimed growled interrupted laughed muttered
    murmured remarked repeated replied replies said says screamed shouted sighed snapped thought whispered"""
)
IRREGULAR_VERBS = word_set(
    """became began bent broke brought came caught drew drove fell felt found gave got had has held hid is kept knelt
    knew laid lay led left lit made met put ran read rode rose sang sat saw sent set shook slept spoke stole stood swam
    threw told took was went woke wore wrote"""
)
NOT_NAMES = HONORIFICS | word_set(
    """monday tuesday wednesday thursday friday saturday sunday january february march july september october november
    december christmas easter god heaven majesty highness excellency i o oh ok okay none unknown"""
)
VAGUE = word_set(
    """beautiful best big dear different empty entire few fine first good great huge large last little long lovely new
    nice old open poor pretty real right second small strange third tiny usual very whole young"""
)
"""Describing words that do not tell one thing from another."""
