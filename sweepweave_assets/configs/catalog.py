"""The built-in property axes, themes and settings. A batch file may replace any of the three lists."""

AXES = (
    "Trusting_Suspicious", "Loyal_Treacherous", "Calm_Anxious", "Brave_Fearful", "Honest_Deceitful",
    "Kind_Cruel", "Hopeful_Despairing", "Humble_Proud", "Generous_Greedy", "Patient_Impatient",
    "Forgiving_Vengeful", "Friendly_Hostile", "Careful_Reckless", "Obedient_Defiant", "Open_Secretive",
    "Confident_Doubtful", "Grateful_Resentful", "Idealistic_Cynical", "Gentle_Harsh", "Flexible_Stubborn",
    "Selfless_Selfish", "Curious_Indifferent", "Determined_Resigned", "Respectful_Scornful", "Warm_Distant",
    "Peaceful_Aggressive", "Content_Envious", "Cheerful_Gloomy", "Principled_Corrupt", "Independent_Needy",
)  # fmt: skip

THEMES = (
    "betrayal by a friend", "a debt that cannot be repaid", "forbidden knowledge", "the price of loyalty",
    "revenge and forgiveness", "a stolen identity", "an uneasy truce", "a disputed inheritance",
    "obeying an unjust order", "a lie told for love", "sharing scarce food", "a false accusation",
    "a machine that may be lying", "losing one's memory", "a dangerous cure", "exile and homecoming",
    "a broken oath", "blackmail", "mutiny", "a crisis of faith",
    "exposing corruption", "sacrificing one to save many", "a rivalry between siblings", "grief for the missing",
    "a spy in the ranks", "the temptation of power", "sheltering a fugitive", "tradition against progress",
    "a prophecy nobody wants", "a second chance", "the cost of fame", "a student surpassing a teacher",
    "surveillance and privacy", "a secret from the last war", "poisoned land and water", "first contact with strangers",
    "a rigged election", "an experiment gone too far", "a ransom", "the right to disobey",
    "censorship", "a forged masterpiece", "a marriage of convenience", "panic and rumor",
    "justice against mercy", "a weapon too terrible to use", "a workers' strike", "an old love returning",
    "a dying leader's successor", "a bargain with the enemy",
)  # fmt: skip

SETTINGS = (
    "a lighthouse cut off by a winter storm", "a generation ship nearing the wrong planet",
    "a night train crossing a closed border", "a desert caravan three days from water",
    "a besieged mountain monastery", "a research station under the Antarctic ice",
    "a traveling circus in the Dust Bowl", "a royal court on the eve of a coronation",
    "a submarine stranded on the sea floor", "a mining colony on an asteroid",
    "a flooded city of rooftop markets", "a field hospital behind the front line",
    "an artificial intelligence lab the night before a launch", "a whaling ship trapped in pack ice",
    "a jazz club run by smugglers in 1920s Chicago", "a plague town under quarantine",
    "an embassy during a coup", "a library carved into a glacier",
    "a frontier town with one well", "an airship over an uncharted ocean",
    "a wizards' college during final examinations", "a Martian greenhouse with a failing harvest",
    "a newspaper office in a police state", "a Venetian glassworks during Carnival",
    "an archaeological dig in a sealed tomb", "a fishing village where the tide has not come back",
    "a prison island on the day of an amnesty", "an opera house on opening night",
    "a nuclear power plant during an earthquake", "a samurai castle in the last week of a war",
    "a riverboat casino on the Mississippi", "a seed vault after the fall of civilization",
    "a remote hotel buried by an avalanche", "a pirate harbor under blockade",
    "a peace conference on a neutral moon", "a Viking longhouse in a hungry winter",
    "a neon market where memories are sold", "a Roman fort on the edge of the empire",
    "a forest village that pays tribute to a dragon", "an oil rig in the path of a hurricane",
)  # fmt: skip

GENRES = (
    "thriller", "mystery", "adventure", "family drama", "dark comedy", "tragedy", "political intrigue", "folk tale",
)  # fmt: skip
"""The genres to choose from when a batch names none and brings no story of its own."""
