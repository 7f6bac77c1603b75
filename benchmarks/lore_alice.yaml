# Model-labelled, for Alice's Adventures in Wonderland.
# Each main character and place is listed with the names that count as finding it.
# The questions are about 30 paragraphs drawn at random from those of 150 characters or more, and each is keyed by
# the signature of its paragraph's words.
character:
  Alice: [Alice]
  the White Rabbit: [White Rabbit, Rabbit]
  the Queen of Hearts: [Queen of Hearts, Queen]
  the King of Hearts: [King of Hearts, King]
  the Knave of Hearts: [Knave of Hearts, Knave]
  the Hatter: [Hatter]
  the March Hare: [March Hare, Hare]
  the Dormouse: [Dormouse]
  the Cheshire Cat: [Cheshire Cat, Cat, Cheshire Puss]
  the Caterpillar: [Caterpillar]
  the Duchess: [Duchess]
  the cook: [cook]
  the Gryphon: [Gryphon]
  the Mock Turtle: [Mock Turtle, Turtle]
  the Mouse: [Mouse]
  the Dodo: [Dodo]
  the Pigeon: [Pigeon]
  Bill the Lizard: [Bill, Lizard]
  Dinah: [Dinah]
  Alice's sister: [sister]
location:
  Wonderland: [Wonderland]
  the rabbit-hole: [rabbit-hole]
  the hall of doors: [hall]
  the pool of tears: [pool, pool of tears]
  the garden: [garden]
  the White Rabbit's house: [Rabbit's house, White Rabbit's house]
  the wood: [wood]
  the Duchess's kitchen: [kitchen, Duchess's house]
  the March Hare's house: [March Hare's house, house of the March Hare]
  the croquet-ground: [croquet-ground]
  the court: [court]
questions:
  400f380cc1f19549: How did Alice check whether the cake was changing her height?
  2e00b8c60066f665: What does Alice tell the Mouse that her pet does by the fireside?
  b163e5832a5e1843: Who offered William the crown in the history lesson?
  b0542aba7e39c50f: Which bird complains that it cannot follow the long words?
  f99cae866fd8ec6e: Why does Alice ask the Dodo to explain the race?
  90cf00628daba9cb: How does Alice imagine running errands for her own cat?
  7b077da3e58b3ffb: How did Alice feel once the drink had stopped enlarging her and she was stuck in the room?
  d3fb3c7d268bfc13: What acrobatic feat does the overweight old man perform in the poem?
  90a0ba0297783235: Why does the Pigeon refuse to believe that Alice is a girl?
  ca0317975261f0f9: How tall is the house that Alice finds after returning to her normal size?
  0eeca0ac152640cc: Whom was the Duchess really shouting at when she startled Alice?
  86618d43543faf5e: What does Alice threaten to do if the baby becomes a pig?
  3f91a41bb6643880: Why does Alice think she should be polite to the Cat?
  d5471d40cbb875d9: What does Alice ponder during the silence at the tea party?
  bc18f446607ab5c8: What does the Dormouse tell Alice to do when she rudely interrupts its tale?
  95928a0f82e63161: Who benefits when everyone at the table changes seats?
  bd68229111f85dc3: Why can the Queen not recognise the three men lying face down?
  d48c5ac195ac3d83: What appears in the air while Alice is looking for a way to leave the croquet game?
  92da800086c2f171: Who is arguing in the crowd gathered around the Cheshire Cat?
  6b64534de2a5bef1: What is Alice's theory of how food affects people's moods?
  03f0db9b15f4ecd2: What did the pupils call their teacher at the underwater school?
  a512595e470cfae9: Which kinds of sums did the Mock Turtle study?
  2df4aaeb115078c9: What does Alice nearly admit about lobsters?
  36cd137f1fd18acb: At which point in Alice's account of her day do her two listeners break their silence?
  a4ad040b6c6e51c2: In the recited verse, what does the Lobster do with his nose?
  b351643ab9af013f: Which legal word is Alice proud of knowing?
  2133f9d58742acf2: How do the court officers silence a cheering animal?
  01c087202bc4f9d3: What mistake does Alice make when she puts the jurors back?
  9b19a9a701e6500e: What does the King ask his wife about her health while reading the evidence?
  cf5f877464992815: What would the sounds of Wonderland turn into if the sister opened her eyes?
