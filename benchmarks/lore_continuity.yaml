# Contradictions for Alice's Adventures in Wonderland, written by a model that had not seen the continuity check.
# `added` sentences become a new line `after` a line number, and `revised` ones are appended to a `line`.
# `against` has the numbers of the lines that each contradicts.
added:
  - {after: 37, against: [15], text: "There was not a lamp in the whole hall, which was lit only by candles stuck along the floor."}
  - {after: 44, against: [7], text: "She thought of the Rabbit in the field, pulling his watch out from under his hat, and wished she had never followed him."}
  - {after: 88, against: [60], text: "Alice sat beside the Lory, who had told her so readily during their argument that it was ninety years old."}
  - {after: 116, against: [27], text: "She thought wistfully of the cake in the glass box, with its two words piped in pink icing."}
  - {after: 138, against: [104, 53], text: "It was lucky they did not know that Dinah had never caught a mouse in her life."}
  - {after: 142, against: [39, 45, 108], text: "All this trouble had come of those black woollen gloves the Rabbit had let fall in the hall."}
  - {after: 147, against: [81, 88], text: "Feeling hungry, she regretted the walnuts she had given away as prizes after the Caucus-race."}
  - {after: 192, against: [141], text: "Even the two squirrels who had propped poor Bill up outside the house had seemed better-mannered than this."}
  - {after: 225, against: [149, 151, 171, 197, 198], text: "The smell of the fat cigar the Caterpillar had been smoking still clung to her sleeves."}
  - {after: 261, against: [246], text: "The Duchess leaned back in the rocking-chair where she had been sitting ever since Alice came in."}
  - {after: 277, against: [229], text: "Alice wondered what had become of the Fish-Footman's great letter, which had invited the Duchess to a masked ball."}
  - {after: 390, against: [332, 333, 335], text: "The Hatter was still sulking because the March Hare had greased his watch with lard instead of butter."}
  - {after: 412, against: [303], text: "It was October, and she was anxious to be out of the wood before the evening drew in."}
  - {after: 414, against: [381], text: "She could not help pitying the Dormouse's three little sisters, who had lived on nothing but porridge."}
  - {after: 442, against: [422], text: "Inside the flower-pot, Five was still scolding Seven for having taken the cook turnips when she wanted carrots."}
  - {after: 499, against: [455], text: "According to the Rabbit, the Duchess had been sentenced for stealing the Queen's pearls, though she hardly looked like a thief."}
  - {after: 633, against: [569], text: "The Gryphon folded its paws and waited, just as its Classics master, a young walrus, used to do."}
  - {after: 656, against: [603, 602], text: "The Gryphon was still rather hoarse from singing the whiting's song all through the dance."}
  - {after: 739, against: [682], text: "The March Hare, who had been called as the first witness, looked thankful that his own turn was over."}
  - {after: 798, against: [755], text: "He was still cross that Alice had defied Rule Seventeen, the one about persons more than a mile high."}
revised:
  - {line: 7, against: [809, 812], text: "Her sister, who was three years younger than Alice, never so much as looked up."}
  - {line: 11, against: [48, 49, 53, 57], text: "She only hoped there was no water at the bottom, for she could not swim a stroke."}
  - {line: 26, against: [221], text: "She was a fussy child at table, too, and had never so much as tasted an egg."}
  - {line: 59, against: [105], text: "The most miserable was the Canary, a solitary bird who had never had any children."}
  - {line: 111, against: [131], text: "Overhead, the Rabbit's roof was all straw thatch, without a single slate in it."}
  - {line: 112, against: [121], text: "The door of the room, which opened outwards on to the landing, had swung shut behind her."}
  - {line: 148, against: [201], text: "Its cap was quite square, with four corners as sharp as a table's."}
  - {line: 207, against: [216], text: "The bird had made its nest in the lowest tree in the whole wood."}
  - {line: 229, against: [235], text: "The Frog-Footman's eyes were set very low in his face, almost on a level with his mouth."}
  - {line: 250, against: [262], text: "Arithmetic had always been the Duchess's great passion, and nothing pleased her like talk of numbers."}
  - {line: 271, against: [488, 486, 491, 493, 496], text: "In the passage the Duchess tripped over her skirts, broke her neck, and died on the spot."}
  - {line: 307, against: [461, 460, 462, 464, 470], text: "That very hour the Cheshire Cat was killed by a falling branch, and the Footman buried it."}
  - {line: 311, against: [366], text: "At that table it was always four o'clock, and never a minute later."}
  - {line: 320, against: [345], text: "He knew the answer perfectly well, and was longing to be asked for it."}
  - {line: 411, against: [682, 684, 689, 691, 692], text: "A minute afterwards the Hatter choked on a crust and fell dead among the tea-things."}
  - {line: 475, against: [481], text: "The executioner had dealt with dozens of bodiless heads in his day, and thought nothing of such a job."}
  - {line: 550, against: [566], text: "Their Drawling-master, a sprightly young octopus, had come to them every single morning."}
  - {line: 583, against: [624, 623], text: "She wriggled her bare toes, having gone without shoes ever since losing them in the pool."}
  - {line: 720, against: [745, 746, 796], text: "Over in the jury-box, Bill the Lizard gave one small gasp and died of fright."}
  - {line: 764, against: [773, 774], text: "At the foot of the paper the Knave had signed his name in large black letters."}
