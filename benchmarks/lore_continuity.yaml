# Contradictions for Alice's Adventures in Wonderland, written by a model that had not seen the continuity check.
# `added` sentences become a new line `after` a line number, and `revised` ones are appended to a `line`.
# `against` has the numbers of the lines that each contradicts.
added:
  - {after: 40, against: [6], text: "She could not forget how the Rabbit had stared at her with those coal-black eyes of his."}
  - {after: 29, against: [10], text: "Her fingers were still sticky from the marmalade she had scooped out of that brimming jar on the way down."}
  - {after: 46, against: [17, 25, 46, 108, 414], text: "Alice leaned wearily against the little table in the hall, and picked at a splinter in its oak top."}
  - {after: 106, against: [41], text: "Alice wrung the last drops from her long ringlets, which had always been her particular pride."}
  - {after: 147, against: [55], text: "It put her in mind of the farmer's terrier near home, with its short, smooth white coat."}
  - {after: 226, against: [47], text: "The rustling leaves made her think of the seaside, where she had never once been taken."}
  - {after: 142, against: [86, 87], text: "She felt in her pocket for the medal which the Dodo had presented as her prize after the race."}
  - {after: 201, against: [109, 110, 120], text: "She wondered whether the Rabbit had ever found Sarah Jane, the housemaid he had mistaken her for."}
  - {after: 307, against: [195], text: "She thought of the Caterpillar, drawn up to its full height of two feet, and smiled."}
  - {after: 277, against: [228, 230], text: "Alice could not help laughing again at the memory of the two footmen and their shiny bald heads."}
  - {after: 411, against: [308], text: "Behind her the sun glinted on the grey slate roof of the March Hare's house."}
  - {after: 398, against: [336], text: "The Hatter consulted his watch, whose hands showed the hour and the minute just like anybody else's."}
  - {after: 412, against: [379, 394], text: "She was sorry never to learn what became of the five brothers in the Dormouse's treacle-well."}
  - {after: 523, against: [426], text: "The royal children, all four of them, sat in a row on the grass and watched."}
  - {after: 529, against: [494, 498, 514], text: "Alice rather missed the Duchess, with her lovely face and her soft, round chin."}
  - {after: 646, against: [553, 51], text: "She had never had a French lesson in her life, and began to feel dreadfully ignorant."}
  - {after: 659, against: [542, 546], text: "Having never been to school, the Mock Turtle had picked up all his songs from passing sailors."}
  - {after: 746, against: [670, 671], text: "Alice counted the jurors to be safe, and was relieved to find the full set of nine."}
  - {after: 775, against: [667], text: "The Knave, who had stood unbound and unguarded since the trial opened, stretched his arms comfortably."}
  - {after: 807, against: [5], text: "Her sister's book lay open on the grass, showing the coloured pictures Alice had been admiring before she fell asleep."}
revised:
  - {line: 6, against: [50], text: "Having no brother, Alice had only her sister to depend upon for amusement."}
  - {line: 8, against: [14, 53, 104, 106], text: "Nor did she spare a thought for Dinah, her spaniel, who was barking in the kennel at home."}
  - {line: 10, against: [17, 25, 36, 46, 414], text: "Far below lay the one key to the garden door, a great rusty thing of black iron."}
  - {line: 49, against: [56, 89], text: "This mouse had always adored dogs, and counted several among its dearest friends."}
  - {line: 59, against: [101], text: "Among them was the old Crab, who had never had any children and had come quite alone."}
  - {line: 49, against: [91, 54], text: "The mouse swam clumsily, having been born without any tail to steer by."}
  - {line: 39, against: [110], text: "He was making for his own house, whose plain door bore no name or plate of any kind."}
  - {line: 141, against: [675, 745, 746, 796], text: "Poor Bill died of his injuries within the hour, and was buried beside the hedge."}
  - {line: 207, against: [214], text: "The Pigeon was fresh and vigorous, having slept soundly every night that month."}
  - {line: 248, against: [278], text: "The cat had not a tooth in its head, and its claws were worn down to stumps."}
  - {line: 271, against: [730, 732, 735, 738], text: "A moment later the cook slipped, struck her head upon the hearth, and fell down stone dead."}
  - {line: 310, against: [691, 689], text: "The Hatter wore his very own hat, one of a dozen he kept for himself and would never sell."}
  - {line: 318, against: [357, 364], text: "He had never been to a concert, nor sung a note before the Queen."}
  - {line: 411, against: [684, 686, 696, 698, 700], text: "The poor Dormouse drowned in the tea, and they buried him that evening under the tree."}
  - {line: 18, against: [416, 425], text: "Near the garden entrance stood a big rose-tree, whose blooms all grew a natural buttery yellow."}
  - {line: 448, against: [456, 457], text: "The mallets waiting for the players were all ordinary ones, carved from good English ash."}
  - {line: 428, against: [792], text: "The Knave was a stout fellow of flesh and blood, and the best swimmer in the kingdom."}
  - {line: 229, against: [484, 249], text: "The Queen also asked after the Cheshire Cat, which was her own pet and had never belonged to the Duchess."}
  - {line: 535, against: [568, 569], text: "The Gryphon had studied Drawling for years under the old conger-eel, and had taken every prize in it."}
  - {line: 521, against: [668], text: "She had felt just as frightened last winter, when she sat through a trial in a real court of justice."}
