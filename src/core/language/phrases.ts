/**
 * What prompts say about a language, in our words. A 2.0 pack has the release's, with the same names for the
 * placeholders.
 */
export const OUR_PHRASES = {
  directive: `## Your language

You come from {origin} and speak {variety}. Each {unit} that you {act} to the agent is in {language}, although this briefing is in English.
- Put the scenario into words that a native speaker would choose, in the script of {language}. Do not render it word for word.
- Give names, ids, codes, email addresses, dates and amounts just as the scenario has them.
- Your persona settles how formal you are, and whether English words slip in.
- ###STOP###, ###TRANSFER### and ###OUT-OF-SCOPE### are signals to the system. Never translate or alter them.`,
  reminder: `## Before each turn
Use {language} with the agent. The three ### signals keep their exact form.`,
  currency: "\nAll sums in your scenario are in {currency}. Name that currency, and never convert them.",
  tool_language: "\nTool names, argument names and fixed choices are always as the tools' schemas spell them. ",
  regional_values:
    "Records hold names and addresses in the local script, so pass them that way. Never reformat an id, code, email address, phone number or postcode.",
  english_values:
    "Records are in English, so pass names and addresses that way. Never reformat an id, code, email address, phone number or postcode.",
  own_gender: "\nYou sound {gender}, so speak of yourself accordingly.",
  continuer_question: `A customer who speaks {language_name} is on the telephone, and the agent has not finished its turn.

{conversation_history}

Would the customer now murmur something like {phrase_examples}, only to show that they are listening? Go by the agent's finished sentences alone.
It is NO unless this turn has {min_sentences_word} or more of them that say something, asks nothing of the customer, and the customer has been quiet for {refractory_desc}.
Beyond that, {eagerness} One murmur to {target_per_n} sentences is about right, and never two in a row.

Answer YES or NO.`,
  continuer_rest_low: "two or three exchanges",
  continuer_rest_medium: "an exchange or two",
  continuer_rest_high: "a moment",
  continuer_habit_low: "this customer does so just once or twice a call, at a clear break in a long explanation.",
  continuer_habit_medium: "this customer does so now and then, where a longer turn has a break.",
  continuer_habit_high: "this customer does so at nearly every break.",
  invention_warning: "When you last made this call, you stated things that you could not know. This time:\n",
  json_correction: "That was not the JSON object that was asked for. Send it again, mended, and nothing else.",
  tool_units: "Sums are in {currency} and times are in {time_zone}, whatever a field is called.",
  ambiguous: "More than one customer matches",
  judge_system: `You check one fact against a conversation between a support agent and a customer. Decide whether the agent, at any point, got its meaning across. Other words, another format for a number or date, a translation, a transliteration or a mixture of languages all count. A fact that the agent left out or contradicted does not.

Answer with a JSON object that has just two fields: "reasoning" (a sentence) and "met" (true or false).`,
  judge_language:
    '\n\nThe customer\'s language has the code "{language}". The agent may have used that language, English or both.',
  judge_question: "# Fact\n{info_str}\n\n# Conversation\n{transcript}",
} as const;
