size: 1
encounters: 6
characters: 3
properties: 4
spools: 3
language: French
