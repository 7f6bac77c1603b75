# Contradictions for Alice's Adventures in Wonderland, written by a model before the check was run on any of them.
# `added` sentences become a new line `after` a line number, and `revised` ones are appended to a `line`.
# `against` has the numbers of the lines that each contradicts.
added:
  - {after: 26, against: [17, 25, 46, 108, 414], text: "She gave the oak table a cross little kick, and was sorry at once, for it was very hard wood."}
  - {after: 46, against: [10], text: "She began to wish she had kept the jar from the well, which had been full to the brim with marmalade."}
  - {after: 106, against: [86, 87, 84], text: "All she had to show for the race was the silver whistle that the Dodo had presented to her."}
  - {after: 110, against: [6], text: "She could still see the Rabbit's angry blue eyes, and they made her climb the faster."}
  - {after: 117, against: [50], text: "Alice had no brother, and had often thought that lessons would be less dull if she had one."}
  - {after: 146, against: [55], text: "It was nothing like the farmer's terrier at home, with its short, smooth white coat."}
  - {after: 203, against: [195], text: "It was all very well for the Caterpillar, who stood a full foot high, to be so careless about sizes."}
  - {after: 226, against: [47], text: "Alice had never been to the seaside, but she fancied the cottages there must look something like this."}
  - {after: 276, against: [247, 248, 489], text: "Her eyes were still smarting from the Duchess's soup, which had not had a grain of pepper in it."}
  - {after: 299, against: [14, 53, 104, 106], text: "She wondered what Dinah, her old spaniel, would have made of such a creature."}
  - {after: 347, against: [308], text: "A sparrow hopped about on the red tiles of the March Hare's roof, and she watched it for a while."}
  - {after: 411, against: [379], text: "She never did learn what became of the five little sisters in the Dormouse's story."}
  - {after: 414, against: [17, 25, 36, 46, 414], text: "She slipped the little iron key into her pocket, in case she should want the garden door again."}
  - {after: 448, against: [416, 425], text: "Behind them the paint was already dripping off the roses, and their true yellow was showing through."}
  - {after: 529, against: [456, 457, 477, 478, 500], text: "Her arms ached from swinging the heavy wooden mallet she had played with all through the game of croquet."}
  - {after: 581, against: [553], text: "Alice said something kind in English, for she had never had a French lesson in her life."}
  - {after: 665, against: [542, 546], text: "She felt sorry to leave the Mock Turtle, who had never been to school and had so little to think about."}
  - {after: 728, against: [357, 364], text: "It was odd that he should be so frightened, for the Hatter had never sung before the Queen in his life."}
  - {after: 754, against: [670, 671], text: "There were only seven jurors, so it did not take her long to read every slate."}
  - {after: 807, against: [5], text: "Her sister shut up her book, with all its bright pictures, which Alice had so enjoyed peeping at before she fell asleep."}
revised:
  - {line: 5, against: [41], text: "She twisted one of her own long ringlets round her finger, and yawned."}
  - {line: 8, against: [81, 84], text: "Her pockets were quite empty, for she had brought nothing at all out with her that day."}
  - {line: 14, against: [582, 613, 615], text: "Alice herself had never eaten fish, nor so much as seen one on a dinner-table."}
  - {line: 20, against: [668], text: "Her father, who was a judge, had often taken her to sit in his court of justice."}
  - {line: 39, against: [109, 110, 120], text: "The Rabbit lived quite alone, and had never kept a maid or any other servant."}
  - {line: 49, against: [52, 54, 56], text: "This mouse came of a family that had always been very fond of cats."}
  - {line: 57, against: [72, 74, 76, 77, 78, 80, 83, 85, 86], text: "The poor Dodo sank before it could get there, and was drowned."}
  - {line: 108, against: [110], text: "The Rabbit's front door had no name on it, for he disliked callers."}
  - {line: 131, against: [141, 675, 796], text: "Bill was a stout young badger, and the strongest of all the Rabbit's men."}
  - {line: 143, against: [144, 145], text: "It came from a puppy that had been born without eyes."}
  - {line: 207, against: [214], text: "The Pigeon had slept soundly every night that month, and was in the best of spirits."}
  - {line: 226, against: [228, 230], text: "The footmen of that country, she was soon to find, were every one of them perfectly bald."}
  - {line: 246, against: [494, 498, 514], text: "The Duchess was a beautiful woman, with a soft round chin."}
  - {line: 256, against: [261, 265, 271, 730, 732, 735], text: "Then the cook slipped on the hearth, struck her head, and never breathed again."}
  - {line: 277, against: [278], text: "The Cat had not a tooth in its head."}
  - {line: 310, against: [336], text: "The Hatter's watch was of the ordinary sort, which tells the hour and nothing else."}
  - {line: 363, against: [375, 379, 381, 383, 391, 392, 394], text: "They pinched too hard, and the Dormouse passed away without another sound."}
  - {line: 416, against: [426, 431, 438], text: "The garden was always quiet, for the King and Queen had no children."}
  - {line: 428, against: [792], text: "The Knave was a man of flesh and blood, and the best swimmer in the kingdom."}
  - {line: 531, against: [569], text: "The Gryphon had never had a master of any kind, nor a single lesson."}
