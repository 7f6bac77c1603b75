# Two worlds of five choices each, sized for a laptop's CPU.
size: 2
characters: 3
properties: 4
encounters: 10
spools: 3
training:
  preset: laptop
