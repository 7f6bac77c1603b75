# A premise, at full density, in the third person and the past tense.
size: 1
encounters: 7
properties: 4
spools: 3
density: full
style: {person: third, tense: past}
premise: In 1911 a ferry clerk finds that the night boat has carried one passenger too many for a month.
cast:
  - {name: Odile, role: the ferry clerk, pronoun: she}
  - {name: Bram, role: the captain, pronoun: he}
  - {name: Tilde, role: the stoker, pronoun: she}
