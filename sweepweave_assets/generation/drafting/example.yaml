# <a|b|c> is for the first, second and third person, and [a|b] for the present and past tense.
words: [Ines, Mott, Quilla, dairy, milk, churn, churns, cow, cows, herd, pond, glove, van]
premise:
  - asked: |-
      Genre: mystery
      Setting: a village dairy
      Themes: a good name

      Plan this story.
    answered: |
      Occupation of the hero, in two or three words: the dairy's driver
      First name of the ally (starts with Q): Quilla
      Gender of the ally: female
      Occupation of the ally, in two or three words: the village nurse
      First name of the rival (starts with M): Mott
      Gender of the rival: male
      Occupation of the rival, in two or three words: the dairy's owner
      What has just happened: Three children fell ill after drinking milk that <I|you|Ines> delivered.
      What <I|you|the hero> must do, and by when: <I|You|Ines> must find the cause before the dairy is shut next week.
      What the ally wants, and why: Quilla wants every churn poured away, because her niece is one of the three.
      What the rival wants, and why: Mott wants the deliveries to go on, because he is about to lose his herd.
      The hidden truth: Mott has been thinning the milk with pond water.
      Title: Thin Milk
outline:
  - asked: |-
      Outline this story in 3 scenes.

      <I am:|You are:|The hero is Ines:> the dairy's driver.
      Quilla: the village nurse.
      Mott: the dairy's owner.
      Three children fell ill after drinking milk that <I|you|Ines> delivered.
      It will come out that: Mott has been thinning the milk with pond water.
    answered: |
      Scene 1 (Quilla asks <me|you|Ines> to do something dangerous): Quilla asks <me|you|Ines> to get past Mott's dog to the cold room, because only a sample can show what ails the children.
      1. If <I am|you are|Ines is> brave (face the danger), <I|you|Ines> will: crawl past the dog and fill her bottle.
      1. If <I am|you are|Ines is> fearful (back away), <I|you|Ines> will: tell her to find somebody else.
      Scene 2 (Mott finds a clue and asks <me|you|Ines> to explain it): Mott finds the nurse's glove in the van and asks <me|you|Ines> what she wanted, because he fears a test of the milk.
      2. If <I am|you are|Ines is> deceitful (tell a lie), <I|you|Ines> will: say that she only needed a lift.
      2. If <I am|you are|Ines is> honest (tell the truth), <I|you|Ines> will: admit that she is testing his milk.
      Scene 3 (the truth comes out, and Mott begs <me|you|Ines> for help): Mott is caught filling churns at the pond and begs <me|you|Ines> to keep quiet for one night, so that he can confess.
      3. If <I am|you are|Ines is> kind (help), <I|you|Ines> will: offer to go with him to the clinic.
      3. If <I am|you are|Ines is> cruel (refuse and mock), <I|you|Ines> will: wake the village to come and laugh at him.
      Ending 1 (after the kind choice): Mott confesses and sells half his herd to pay the doctor, and the dairy stays open.
      Ending 2 (after the cruel choice): The village burns the dairy down, so the children recover but <I have|you have|Ines has> no job.
passage:
  - asked: |-
      <I drive|You drive|Ines drives> for Mott's dairy, whose milk has made three children ill.

      Write the next scene in 60 plain words. In it: Mott finds the nurse's glove in the van and asks <me|you|Ines> what she wanted.
    answered: |
      Title: The Glove
      What Mott does: At five the next morning Mott [helps|helped] <me|you|Ines> load the van, which he [has|had] never done before. Under the seat he [finds|found] a grey glove with the clinic's badge on it. Mott [lays|laid] it on a churn.
      What Mott says to <me|you|Ines>: "That is the nurse's. She has wanted me shut down all year. What was she doing in my van?"
  - asked: "<I|You|Ines> chose the honest deed: Admit that she is testing his milk."
    answered: |
      Result: When <I [explain|explained]|you [explain|explained]|Ines [explains|explained]> about the sample, Mott [sits|sat] down hard on the tailboard.
      This makes Mott calm or anxious: anxious (panic)
      Mott shows it by saying: "Oh God, who else will see it? They will take everything!"
  - asked: "<I|You|Ines> chose the deceitful deed: Say that she only needed a lift."
    answered: |
      Result: <I [invent|invented]|You [invent|invented]|Ines [invents|invented]> a missed train and a ride to the station. Mott [throws|threw] the glove back on the seat.
      This makes Mott trusting or suspicious: trusting (believe it)
      Mott shows it by saying: "Then I am sorry I asked. I believe you."
  - asked: "Write the ending in 60 plain words. In it: Mott confesses, and the dairy stays open."
    answered: |
      Title: Twelve Cows
      How it ends: Mott [walks|walked] to the clinic at dawn and [tells|told] the nurse everything. He [sells|sold] twelve cows to pay the doctor, and all three children [are|were] home within the week. The dairy [stays|stayed] open, with <my|your|Ines's> name over the door. Mott [spends|spent] the autumn fencing off the pond.
