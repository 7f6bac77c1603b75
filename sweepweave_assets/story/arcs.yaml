# `without_clue` is the winning result where the wiring cannot tell whether the player has kept the clue.
# {keeper} is the person who has the secret. {hero} is only ever an object, since it may stand for "you" or for a name.
- name: blame
  secret: which of these people caused this very trouble, how, and for what pitiable reason
  clue: a small thing that proves it
  deadline: "{keeper} stands by in silence. Someone in charge asks {hero} who is to blame."
  oppose: to accuse {keeper}
  protect: to take the blame
  won:
    result: "{clue} is shown as proof, and everyone is convinced"
    fate: "{keeper} has to pay for it, and the threat to {hero} is lifted."
  without_clue: "{keeper} breaks down, and everyone is convinced"
  lost:
    result: it is only words, {keeper} denies it, and nobody believes {hero}
    fate: "{keeper} is never found out, and the threat to {hero} comes true."
  repaid:
    result: "{keeper} steps forward and confesses, in return for the favour"
    fate: "{keeper} accepts the punishment, and the threat to {hero} is lifted."
  alone:
    result: "{keeper} says nothing, and lets the blame fall on {hero}"
    fate: "{keeper} is never found out, and the threat to {hero} comes true."
- name: remedy
  secret: which of these people has locked away a tool, cure or store that would end this trouble, and why it is too dear to give up
  clue: the small thing that unlocks it
  deadline: The place where it is locked away is near. {keeper} stands by in silence, and someone asks {hero} what can be done.
  oppose: to open what {keeper} has locked away
  protect: to say that nothing can be done
  won:
    result: "{clue} opens it, and what is inside ends the trouble"
    fate: The trouble is over and the threat to {hero} is lifted, but {keeper} has lost something dear.
  without_clue: it is broken open, and it ends the trouble
  lost:
    result: it will not open, and the time runs out
    fate: The trouble goes on, the threat to {hero} comes true, and {keeper} is bitter.
  repaid:
    result: "{keeper} speaks up, in return for the favour, and gives it up freely"
    fate: The trouble is over and the threat to {hero} is lifted, thanks to {keeper}'s sacrifice.
  alone:
    result: "{keeper} says nothing, and the time runs out"
    fate: "{keeper} keeps the secret, the trouble goes on, and the threat to {hero} comes true."
- name: scheme
  secret: which of these people means to end this trouble by a crime, and what crime
  clue: a small thing that proves the plan
  deadline: "{keeper} is about to do it, and quietly asks {hero} for help. Others are within call, and know nothing."
  oppose: to tell everyone of {keeper}'s scheme
  protect: to help {keeper}
  won:
    result: "{clue} is shown as proof, and people stop {keeper} in time"
    fate: The scheme is never carried out. People see {hero} through the trouble, but {keeper} is disgraced.
  without_clue: people believe it, and stop {keeper} in time
  lost:
    result: it is only words, nobody believes {hero}, and {keeper} goes ahead
    fate: The scheme ends the trouble and does its harm, and {keeper} never trusts {hero} again.
  repaid:
    result: the scheme works, and {keeper} takes all the blame, in return for the favour
    fate: The trouble is over and the harm is done. {keeper} alone pays for it, to spare {hero}.
  alone:
    result: the scheme works, but {keeper} lets the blame fall on {hero}
    fate: The trouble is over and the harm is done. {keeper} goes free, and the punishment falls on {hero}.
