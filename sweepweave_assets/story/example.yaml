# <a|b|c> is for the first, second and third person, [a|b] for the present and past tense, and {a|b|c} for the arcs.
# $secret and $clue stand for what the arc asks of those lines.
# The scene and the ending name nobody, because a model that needs a name takes one from them.
names: [Mott, Quilla, Ines]
things: [dairy, dairyman, churn, churns, herd, pond, duckweed, van]
premise:
  - asked: |-
      Genre: mystery
      Setting: a village dairy
      Themes: a good name

      Invent a story.
    answered: |
      <My|Your|Hero's> job: the dairy's driver
      Person 1 (Q): Quilla
      Pronoun 1: she
      Who 1: the village nurse and <my|your|Ines's> sister
      Person 2 (M): Mott
      Pronoun 2: he
      Who 2: the dairy's owner, who raised <me|you|Ines>
      Trouble (naming no culprit): Three children [have fallen|had fallen] ill on milk that <I|you|Ines> delivered.
      Threat: Unless {the cause [is|was] found|they [recover|recovered]|the inquiry [is|was] dropped} by Friday, <I|you|Ines> [will|would] go to prison.
      Secret ($secret): {Mott has been thinning the milk with pond water, because he sold half his herd to pay <my|your|Ines's> debts.|Mott has the only medicine that would cure them in his strongbox, but his own weak heart will fail without it.|Mott means to burn down the clinic on Friday, so that the samples are lost. It will ruin Quilla.}
      Clue ($clue): {a ladle stained with duckweed|a small brass key|a pencil map of the clinic}
      Hero's first name (I): Ines
      Pronoun 0: she
      Title: Thin Milk
outline:
  - asked: |-
      <I am|You are|The hero is Ines,> the dairy's driver. Quilla is the nurse, and Mott owns the dairy.
      Trouble: The milk has made three children ill.
      Secret: Mott thins it with pond water.

      List the plot as 4 events.
    answered: |
      Event 1 (what exact favour Mott asks, and where): Mott wakes <me|you|Ines> at midnight, and asks <me|you|her> to scrub forty churns before the nurse can test them.
      Event 2 (where Quilla takes <the narrator|you|Ines> to look for answers): Quilla learns nothing from the milk, so she takes <me|you|Ines> to search the empty cowshed.
      Event 3 (why and where Mott confesses the secret): Mott hears that the cowshed was searched, and leads <me|you|Ines> down to the pond at dusk.
      Event 4 (the deadline comes, where, and who is waiting for an answer): The inspector arrives in the yard on Friday with a pair of handcuffs.
scene:
  - asked: |-
      <I drive|You drive|Ines drives> for a dairy, whose milk has made three children ill.

      Write a scene. Tell all of this: The dairyman wakes <me|you|Ines> at midnight, and asks <me|you|her> to scrub forty churns.
    answered: |
      Title: Hot Water
      Place: It [is|was] past midnight in the wash house, where forty churns [stand|stood] in a row. The dairyman, who raised <me|you|Ines> from a child, [has|had] lit the boiler and rolled up his sleeves.
      Scene: "The nurse wants these tested in the morning," he [says|said]. "If she finds so much as a smell, we both lose the roof over our heads." He [holds|held] out the second brush, and his hand [is|was] not steady. "I wouldn't ask if there were anyone else. Will you scrub them with me?"
      Option 1 (to do as the dairyman asks), <I|you|the hero> could: Take the brush and scrub.
      Result 1: <I [scrub|scrubbed]|You [scrub|scrubbed]|Ines [scrubs|scrubbed]> until the skin [splits|split] over <my|your|her> knuckles. At dawn he [binds|bound] them with his own handkerchief. "I won't forget this," he [says|said].
      Fact 1: <I|You|Ines> agreed to scrub the churns
      Trait 1 (one of bold, timid, loyal, faithless): loyal
      Option 2 (to refuse), <I|you|the hero> could: Refuse and put out the boiler fire.
      Result 2: <I [refuse|refused]|You [refuse|refused]|Ines [refuses|refused]> to touch them, and <[tip|tipped]|[tip|tipped]|[tips|tipped]> a bucket over the coals. The dairyman [stands|stood] in the steam for a long time. "Cold water will do," he [says|said], and [picks|picked] up both brushes.
      Fact 2: <I|You|Ines> refused to scrub the churns
      Trait 2: bold
ending:
  - asked: |-
      <I drive|You drive|Ines drives> for a dairy, whose milk has made three children ill.

      Chosen: Name the dairyman to the inspector.
      Result: The dairyman [holds|held] out his wrists before he [is|was] asked.

      Write the ending. Tell all of this: The dairyman has to pay for it.
    answered: |
      Title: The Sunday Bus
      Ending: The dairyman [gets|got] two years, and [leaves|left] his keys on the seat of the van. The children [are|were] home within the week. The nurse [tests|tested] every churn for a month before she [takes|took] milk in her tea.
      Afterwards (what becomes of <the narrator|you|Ines>): <I [run|ran]|You [run|ran]|Ines [runs|ran]> the dairy alone, with a clean name. Every Sunday <I [visit|visited]|you [visit|visited]|she [visits|visited]> him with news of the lame cow.
      Memory 1 (of this, <I|You|Ines> agreed to scrub the churns): The dairyman [never forgets|never forgot] that <I|you|Ines> agreed to scrub the churns, and [asks|asked] about <my|your|her> hands at every visit.
      Memory 2 (of this, <I|You|Ines> refused to scrub the churns): The nurse [still remembers|always remembered] that <I|you|Ines> refused to scrub the churns, and [trusts|trusted] <me|you|her> for it.
