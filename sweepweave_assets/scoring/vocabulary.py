"""Tells content words from stop words, in English, French, German and Spanish."""

from branchwork_resources import text

SMALL_WORDS = text.word_set(
    """about above after again against all almost along already also always among and another any anyone anything are
    around away back because been before behind being below beside between both but can cannot could did does doing done
    down each else enough even ever every for from had has have having her here hers herself him himself his how into
    its itself just last least less like many may might mine more most much must myself near neither never next nobody
    none nor not nothing now off once one only onto other others our out over own per same shall she should since some
    someone something still such than that the their them themselves then there these they this those though through too
    toward towards two under until upon very was were what when where whether which while who whom whose why will with
    within without would yes yet you your yours yourself say says said ask asks asked tell tells told
    alors après aussi aux avait avant avec avez bien cela ces cet cette comme dans des dit elle elles encore est été
    était être êtes fait ils les leur lui mais mes moi mon même nous ont par pas plus pour puis que qui rien sans ses
    son sont sous sur tous tout toute très une vers vos votre vous
    aber als auf aus das dem den der des die ein eine einen ich ist mit nicht sich sie und von war wie
    como con del ella está las los más para pero por sus una"""
)


def is_telling(word: str) -> bool:
    """Return whether one of `text.words` carries meaning, as opposed to a stop word or a number."""
    return word not in SMALL_WORDS and word.isalpha() and (len(word) > 2 or not word.isascii())
