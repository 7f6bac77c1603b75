"""The four components of the score that are measured by playing.

Nothing counts unless a playthrough meets it, and the clones of one scene count once, as a player meets them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from branchwork_resources.phrases import counted, listed
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring.verdict import Loss, remaining, shortfall
from sweepweave_assets.storyworld import Encounter, Option, Reaction, Rehearsal, World
from sweepweave_assets.storyworld.facts import original_id
from sweepweave_assets.storyworld.model import Effect, Happened, Operation, Script, SetSpool, SetValue

SMALLEST = Config(characters=2, encounters=5, spools=2, properties=(), themes=(), setting="")
OPTIONS_FOR_EACH_GATE = 10


def reached(played: Rehearsal) -> list[Encounter]:
    """Return the encounters that at least one playthrough reached."""
    return [encounter for encounter in played.world.encounters if played.visits[encounter.index]]


def fired(played: Rehearsal, option: Option) -> list[Reaction]:
    """Return the reactions to an option that happened in at least one playthrough."""
    return [reaction for reaction in option.reactions if played.fired[reaction.index]]


def originals(world: World) -> dict[str, str]:
    """Map each encounter's ID to the ID of the first of its clones.

    Our compiler marks clones in their IDs. In other files, they share a title and a first paragraph.
    """
    firsts: dict[object, str] = {}
    found: dict[str, str] = {}
    for encounter in world.encounters:
        alike = firsts.setdefault((encounter.title, encounter.text.strip().partition("\n")[0]), encounter.id)
        found[encounter.id] = firsts.setdefault(original_id(encounter.id), found.get(alike, alike))
    return found


def _distinct_options(played: Rehearsal) -> list[list[Option]]:
    """Return the options that play meets, each with its copies in the other clones of its scene."""
    original, groups = originals(played.world), defaultdict(list)
    for encounter in reached(played):
        for option in encounter.options:
            groups[original[encounter.id], option.text].append(option)
    return list(groups.values())


def _options(played: Rehearsal) -> list[Option]:
    """Return the options of the encounters that some playthrough reached."""
    return [option for encounter in reached(played) for option in encounter.options]


def _reactions(played: Rehearsal) -> list[Reaction]:
    """Return the reactions that happened in some playthrough."""
    return [reaction for option in _options(played) for reaction in fired(played, option)]


def _changes(played: Rehearsal, reaction: Reaction) -> list[Effect]:
    """Return those of a reaction's effects that changed something in some playthrough."""
    return [effect for effect in reaction.effects if played.effects[effect.index].changed]


def structure(played: Rehearsal, config: Config) -> list[Loss]:
    """Return the points lost for too few characters, encounters, spools or real choices, and for unreached scenes."""
    original = originals(played.world)
    met = {original[encounter.id] for encounter in reached(played)}
    sizes = [
        (_cast(played), config.characters, "characters that play changes, names or forms opinions of"),
        (len(met), config.encounters, "encounters that play reaches"),
        (_working_spools(played), config.spools, "spools that are ever active and hold encounters of their own"),
    ]
    losses = [
        Loss(shortfall(has, asked) / 4, f"Of {what} it has {has}, and needs {asked}.") for has, asked, what in sizes
    ]
    scenes = [encounter for encounter in reached(played) if encounter.options]
    if idle := [scene.id for scene in scenes if _outcomes(played, scene) < 2]:
        reason = f"There are no two options with different outcomes in {listed(idle)}."
        losses.append(Loss(len(idle) / len(scenes) / 4, reason))
    elif not scenes:
        losses.append(Loss(1 / 4, "The player is never offered a choice."))
    if unreached := _unreached(played, original, met):
        reason = f"None of {played.runs} playthroughs reached {listed(unreached)}."
        losses.append(Loss(remaining(losses) * len(unreached) / (len(met) + len(unreached)) / 2, reason))
    return losses


def _unreached(played: Rehearsal, original: dict[str, str], met: set[str]) -> list[str]:
    """Return the encounters that play never reaches. A clone in a spool is excused if another clone is reached."""
    held = {played.world.encounters[member].id for spool in played.world.spools for member in spool.members}
    return [name for name in played.unreached if original[name] not in met or name not in held]


def _cast(played: Rehearsal) -> int:
    """Count the characters that the prose names or that an effect involves."""
    world, reactions = played.world, _reactions(played)
    parts: list[Encounter | Option | Reaction] = [*reached(played), *_options(played), *reactions]
    prose = " ".join(part.text for part in parts)
    effects = [effect for reaction in reactions for effect in _changes(played, reaction)]
    slots = [world.slots[effect.slot] for effect in effects if isinstance(effect, SetValue)]
    # The player is "you" in the prose, and takes part through what the others come to think of them.
    changed = {character for slot in slots for character in (slot.character, *slot.about)}
    return len({c.name for c in world.characters if c.name.strip() and (c.id in changed or c.name in prose)})


def _working_spools(played: Rehearsal) -> int:
    """Count the spools that are ever active and hold a reached encounter. Spools with the same members count once."""
    effects = [effect for reaction in _reactions(played) for effect in _changes(played, reaction)]
    switched = {effect.spool for effect in effects if isinstance(effect, SetSpool)}
    spools = [spool for index, spool in enumerate(played.world.spools) if spool.starts_active or index in switched]
    return len({frozenset(m for m in spool.members if played.visits[m]) for spool in spools} - {frozenset()})


def _outcomes(played: Rehearsal, encounter: Encounter) -> int:
    """Count how many different things the open options do, going by where they lead and what they change."""
    return len(
        {
            frozenset(
                (frozenset(played.successors[r.index]), *((_target(e), e.to) for e in _changes(played, r)))
                for r in fired(played, option)
            )
            for option in encounter.options
            if played.chosen[option.index]
        }
    )


def _target(effect: Effect) -> tuple[str, int]:
    """Return what an effect changes: a character's value or a spool, with its index."""
    return ("value", effect.slot) if isinstance(effect, SetValue) else ("spool", effect.spool)


def _kind(played: Rehearsal, effect: Effect) -> str:
    """Name an effect's operator and direction, such as "nudge up"."""
    tally = played.effects[effect.index]
    if isinstance(effect, SetSpool):
        return "spool"
    operator = effect.to.operator if isinstance(effect.to, Operation) else "set"
    return f"{operator} {'up' if tally.after >= tally.before else 'down'}"


def _variety(uses: Counter) -> float:
    """Count the different things in use, where one that is rarely used adds little (the inverse Simpson index)."""
    return uses.total() ** 2 / sum(count**2 for count in uses.values())


def effect_diversity(played: Rehearsal) -> list[Loss]:
    """Return the points lost because reactions change nothing, change too few things, or never depend on state."""
    reactions, options = _reactions(played), _distinct_options(played)
    effects = [effect for reaction in reactions for effect in _changes(played, reaction)]
    if not effects:
        return [Loss(1, "No effect ever changes a value or a spool.")]
    inert = [reaction.id for reaction in reactions if not _changes(played, reaction)]
    targets = _variety(Counter(map(_target, effects)))
    kinds = _variety(Counter(_kind(played, effect) for effect in effects))
    varying = sum(len({r.text for option in copies for r in fired(played, option)}) > 1 for copies in options)
    wanted = max(1, len(options) // 10)
    return [
        Loss(0.3 * len(inert) / len(reactions), f"Nothing is changed by the reactions {listed(inert)}."),
        Loss(
            0.25 * shortfall(targets, 4, 1),
            f"The effects fall on about {targets:.1f} values or spools; 4 earn all the points.",
        ),
        Loss(0.25 * shortfall(kinds, 2.5, 1), f"The effects are of about {kinds:.1f} kinds; 2.5 earn all the points."),
        Loss(
            0.2 * shortfall(varying, wanted),
            f"State decides the reaction to {counted(varying, 'option')}; it needs {wanted}.",
        ),
    ]


def _gates(played: Rehearsal) -> Iterator[tuple[str, bool]]:
    """Yield the ID of everything gated that play meets, and whether its gate is sometimes open and sometimes shut."""
    for encounter in reached(played):
        varies = 0 < played.acceptable[encounter.index] < played.considered[encounter.index]
        if varies and not _is_link(played, encounter, encounter.acceptability):
            yield encounter.id, True
    for copies in _distinct_options(played):
        if any(option.gated for option in copies):
            yield copies[0].id, all(any(count[o.index] for o in copies) for count in (played.opened, played.shut))


def _is_link(played: Rehearsal, encounter: Encounter, script: Script) -> bool:
    """Return whether a gate only asks for reactions that always lead straight here, as a consequence would."""
    if isinstance(script, Operation):
        return script.operator == "or" and all(_is_link(played, encounter, part) for part in script.operands)
    if isinstance(script, Happened) and script.reaction is not None:
        return played.successors[script.reaction].keys() <= {encounter.index}
    return False


def secret_paths(played: Rehearsal) -> list[Loss]:
    """Return the points lost because too few options and scenes are open on some paths and shut on others."""
    gates = list(_gates(played))
    stuck = [name for name, works in gates if not works]
    working, wanted = len(gates) - len(stuck), max(1, len(_distinct_options(played)) // OPTIONS_FOR_EACH_GATE)
    reason = f"Of gates that are sometimes open and sometimes shut it has {working}, and needs {wanted}."
    losses = [Loss(shortfall(working, wanted), reason)]
    if stuck:
        reason = f"The gate is always open or always shut on {listed(stuck)}."
        losses.append(Loss(remaining(losses) * len(stuck) / len(gates) / 2, reason))
    return losses


def multiple_endings(played: Rehearsal) -> list[Loss]:
    """Return the points lost for too few or too many endings, one that dominates, or play that reaches none.

    An ending is an encounter that has no options, or after which the spools never have anything left.
    """
    visits = {encounter.id: played.visits[encounter.index] for encounter in reached(played)}
    original, endings = originals(played.world), Counter[str]()
    for name, n in [*played.endings.items(), *((name, n) for name, n in played.ran_out.items() if n == visits[name])]:
        endings[original[name]] += n
    if not endings:
        return [Loss(1, "No playthrough reaches an ending.")]
    count, (commonest, times) = len(endings), endings.most_common(1)[0]
    share = 0.5 if count == 1 else min(0.5, max(0, count - 5) / 10)
    losses = [Loss(share, f"Play reaches {counted(count, 'ending')}; 2 to 5 earn all the points.")]
    if count > 1:
        reason = f"{times / played.runs:.0%} of playthroughs end at {commonest}."
        losses.append(Loss(remaining(losses) * shortfall(times / played.runs, 0.8, 1) / 2, reason))
    unfinished = 1 - endings.total() / played.runs
    return [*losses, Loss(remaining(losses) * unfinished, f"{unfinished:.1%} of playthroughs stop short of an ending.")]
