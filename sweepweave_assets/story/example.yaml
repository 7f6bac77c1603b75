# <a|b|c> is for the first, second and third person, and [a|b] for the present and past tense.
names: [Mott, Quilla, Ines]
things: [dairy, churn, churns, herd, pond, duckweed, van]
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
      Who 1: the village nurse and <my|your|Ines's> sister, who wants the dairy shut
      Person 2 (M): Mott
      Pronoun 2: he
      Who 2: the dairy's owner, who raised <me|you|Ines> and wants the deliveries to go on
      Trouble: Three children [have fallen|had fallen] ill on milk that <I|you|Ines> delivered. Unless the cause [is|was] found before the inspector [comes|came] on Friday, <I|you|she> [will|would] go to prison.
      Secret: Mott has been thinning the milk with pond water, because he sold half his herd to pay <my|your|Ines's> debts.
      Clue: a strand of duckweed in a churn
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
      What <the narrator|you|Ines> will lose, and by when: <I|You|Ines> [will|would] go to prison unless the cause [is|was] found by Friday.
      Event 1: Quilla stops <my|your|Ines's> van on the bridge and demands a churn to test.
      Event 2 (the clue turns up): Mott, alarmed by talk of a test, wakes <me|you|Ines> at midnight to scrub the churns, and one has duckweed in it.
      Event 3 (the secret comes out): Quilla knows where duckweed grows and drags <me|you|Ines> to the pond, where Mott admits watering the milk and begs for silence.
      Event 4 (the deadline): The inspector arrives in the yard with handcuffs, and asks <me|you|Ines> in front of Mott who watered the milk.
      To settle it, <I|you|the hero> could: Name Mott and send him to prison.
      Or, the opposite, <I|you|the hero> could: Take the blame for him.
scene:
  - asked: |-
      <I drive|You drive|Ines drives> for Mott's dairy, whose milk has made three children ill.

      Write the next scene. Tell all of this: Mott wakes <me|you|Ines> at midnight to scrub the churns, and one has duckweed in it.
    answered: |
      Title: Hot Water
      Scene: Mott [shakes|shook] <me|you|Ines> awake at midnight and [marches|marched] <me|you|her> to the wash house, where forty churns [stand|stood] in a row. "The nurse wants them tested, so we scrub them all before dawn," he [says|said]. In the ninth churn, <my|your|her> brush [brings|brought] up a green thread of duckweed. Mott [stops|stopped] scrubbing and [holds|held] out his palm. "That's only hay, so give it here and forget it."
      Remark 1 (about this, <I|You|Ines> gave Quilla a churn): Mott [adds|added], "We're one churn short, and I hear that you gave it to your sister."
      Remark 2 (about this, <I|You|Ines> drove past Quilla): Mott [adds|added], "You were right to drive past your sister on the bridge."
      Option 1, <I|you|the hero> could: Keep the duckweed as evidence.
      Result 1: <I [fold|folded]|You [fold|folded]|Ines [folds|folded]> the duckweed into a handkerchief. Mott [takes|took] the van keys off <my|your|her> belt. "If you won't trust me, you can walk your round tomorrow," he [says|said].
      Fact 1: <I|You|Ines> kept the duckweed
      Trait 1: defiant
      Option 2, <I|you|the hero> could: Hand the duckweed to Mott.
      Result 2: <I [lay|laid]|You [lay|laid]|Ines [lays|laid]> it on his palm, and he [drops|dropped] it into the boiler fire. "Twenty years I've fed you," he [says|said], "and I never regretted a meal."
      Fact 2: <I|You|Ines> let Mott burn the duckweed
      Trait 2: loyal
ending:
  - asked: |-
      <I drive|You drive|Ines drives> for Mott's dairy, whose milk has made three children ill.

      Chosen: Name Mott to the inspector.
      Result: Mott [holds|held] out his wrists before he [is|was] asked.

      Write the ending.
    answered: |
      Title: The Sunday Bus
      Ending: Mott [gets|got] two years. He [leaves|left] the dairy keys on the seat of the van, with a note about the lame cow. The children [are|were] home within the week, and Quilla [tests|tested] every churn for a month before she [takes|took] milk in her tea. <I [fence|fenced]|You [fence|fenced]|Ines [fences|fenced]> off the pond. On Sundays the prison bus [leaves|left] at six, and <I [am|was]|you [are|were]|she [is|was]> always on it.
      Memory 1 (of this, <I|You|Ines> kept the duckweed): <I still [own|owned]|You still [own|owned]|Ines still [owns|owned]> the handkerchief that held the duckweed, and [cannot|could not] get the stain out.
      Memory 2 (of this, <I|You|Ines> let Mott burn the duckweed): <I never [light|lit]|You never [light|lit]|Ines never [lights|lit]> the boiler without thinking of the duckweed that Mott burned.
