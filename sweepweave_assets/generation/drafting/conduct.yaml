# For each built-in axis: how each end shows, and things that another character can do to put the player to that choice.
# "the hero" is never the subject of a verb, since it may become "you" or "me".
# The axes that a line of speech shows best come first. A `feeling` makes a poor dilemma.
Grateful_Resentful:
  feeling: true
  shown: [give thanks, complain and blame]
  trials:
    - has helped the hero without being asked
    - takes the blame for the hero
    - gives the hero something too late
Friendly_Hostile:
  shown: [welcome it, snap and drive away]
  trials:
    - offers the hero a truce
    - turns up uninvited and asks to join the hero
    - offers the hero a gift
Trusting_Suspicious:
  shown: [believe it, doubt it and check]
  trials:
    - tells the hero a strange story with no proof
    - asks to be left alone with something precious
    - offers the hero help that may be a trap
Respectful_Scornful:
  shown: [pay respect, sneer]
  trials:
    - insists on an old custom
    - offers the hero unwanted advice
    - shows the hero a piece of work with pride
Warm_Distant:
  feeling: true
  shown: [draw close, turn coldly away]
  trials:
    - tells the hero of a private grief
    - asks the hero for company
    - reminds the hero of an old friendship
Calm_Anxious:
  feeling: true
  shown: [keep steady, panic]
  trials:
    - brings the hero alarming news
    - starts to panic
    - tells the hero that time has nearly run out
Forgiving_Vengeful:
  shown: [let it go, pay it back]
  trials:
    - confesses to having wronged the hero
    - is caught doing the hero harm
    - has harmed the hero and asks for a second chance
Gentle_Harsh:
  shown: [comfort, scold]
  trials:
    - makes a costly mistake
    - breaks down
    - fails at a simple task
Peaceful_Aggressive:
  shown: [talk it out, use force or threats]
  trials:
    - picks a fight with the hero
    - bars the hero's way
    - seizes the hero's property
Kind_Cruel:
  shown: [help, refuse and mock]
  trials:
    - begs the hero for help
    - is hurt and cannot go on
    - is caught and pleads with the hero for mercy
Patient_Impatient:
  shown: [wait, refuse to wait]
  trials:
    - asks the hero for more time
    - begs the hero not to act yet
    - promises the hero an answer tomorrow
Hopeful_Despairing:
  feeling: true
  shown: [see a way out, say that all is lost]
  trials:
    - tells the hero that the plan has failed
    - asks the hero whether there is any chance left
    - brings one small piece of good news
Confident_Doubtful:
  feeling: true
  shown: [be sure of it, waver]
  trials:
    - calls the hero wrong
    - asks the hero to take charge
    - finds a hole in the hero's plan
Cheerful_Gloomy:
  feeling: true
  shown: [make a joke of it, expect the worst]
  trials:
    - asks the hero to lift everyone's spirits
    - proposes a small celebration
    - reports a mishap
Determined_Resigned:
  feeling: true
  shown: [press on, give up]
  trials:
    - tells the hero to give up
    - blocks the hero's way
    - reports a heavy setback
Brave_Fearful:
  shown: [face the danger, back away]
  trials:
    - asks the hero to do something dangerous
    - threatens the hero
    - is trapped in a dangerous place
Flexible_Stubborn:
  shown: [give way, refuse to budge]
  trials:
    - urges the hero to change plans
    - offers the hero a compromise
    - brings proof that the hero's plan will not work
Careful_Reckless:
  shown: [take the slow safe way, rush in]
  trials:
    - shows the hero a risky shortcut
    - finds something that may be dangerous
    - urges the hero to act at once
Curious_Indifferent:
  feeling: true
  shown: [ask for more, shrug it off]
  trials:
    - finds something strange
    - hints at an old secret
    - wants to show the hero a hidden place
Humble_Proud:
  shown: [admit a fault, boast and admit nothing]
  trials:
    - points out the hero's mistake
    - demands an apology from the hero
    - asks the hero who deserves the credit
Idealistic_Cynical:
  shown: [do it because it is right, scoff that people never change]
  trials:
    - brings the hero a noble and unlikely plan
    - wants the hero to appeal to an enemy's conscience
    - asks the hero to give something up for a cause
Open_Secretive:
  shown: [share a secret, hide it]
  trials:
    - asks about the hero's findings
    - suspects the hero of hiding something
    - asks about the hero's past
Obedient_Defiant:
  shown: [do as told, refuse]
  trials:
    - gives the hero a harsh order
    - forbids the hero to go on
    - orders the hero to give something up
Generous_Greedy:
  shown: [give it freely, keep it or demand payment]
  trials:
    - badly needs the hero's last supplies
    - brings the hero a valuable find to divide
    - asks the hero for a loan of money
Selfless_Selfish:
  shown: [put the other first, look after oneself]
  trials:
    - asks for the hero's own share
    - needs the hero to take a loss
    - will be punished for the hero's deed
Content_Envious:
  feeling: true
  shown: [be glad of one's lot, covet the other's]
  trials:
    - gets a reward that was meant for the hero
    - shows off a piece of luck
    - is given the hero's place
Independent_Needy:
  feeling: true
  shown: [manage alone, beg for help]
  trials:
    - offers to take over the hero's task
    - threatens to leave the hero
    - offers the hero protection at a price
Loyal_Treacherous:
  shown: [stand by a friend, betray a friend]
  trials:
    - offers the hero a reward for betraying a friend
    - asks the hero to inform on a friend
    - is in trouble and calls in the hero's promise
Honest_Deceitful:
  shown: [tell the truth, tell a lie]
  trials:
    - asks the hero a question whose true answer will hurt
    - finds a clue and asks the hero to explain it
    - asks the hero who is to blame
Principled_Corrupt:
  shown: [keep the rule, take the dirty deal]
  trials:
    - offers the hero a bribe
    - asks the hero to falsify a record
    - asks the hero to frame an innocent
