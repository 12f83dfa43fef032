package index

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/words"
)

// The words here belong to conversation at large, and to no kind of API.

// isCourtesy reports whether a word is more often small talk, or the wrapping of
// a request, than its subject.
func isCourtesy(word string) bool {
	switch word {
	case "hello", "hi", "hey", "hiya", "heya", "yo", "howdy", "greetings", "bye", "goodbye", "goodnight", "farewell", "welcome", "sorry",
		"thanks", "thank", "thx", "cheers", "appreciate", "appreciated", "grateful", "regards", "enjoyed", "glad", "pleasure",
		"ok", "okay", "yes", "yeah", "yep", "nope", "sure", "oh", "wow", "lol", "haha", "hmm", "alright", "right", "never", "mind",
		"good", "great", "nice", "fine", "cool", "awesome", "perfect", "well", "much", "lot", "really", "hope", "feeling",
		"morning", "afternoon", "evening", "night", "day", "today", "later", "soon", "going", "meet", "got", "sounds",
		"nothing", "everything", "something", "anything", "additionally", "finally", "lastly",
		"want", "wanna", "need", "like", "help", "helpful", "tell", "give", "know", "provide", "assist", "able", "possible",
		"interested", "wondering", "curious", "looking", "trying",
		"hola", "gracias", "bonjour", "salut", "merci", "hallo", "danke", "ciao", "grazie", "ola", "obrigado", "привет", "спасибо",
		"你好", "您好", "谢谢", "謝謝":
		return true
	}
	return false
}

// isPleasantry reports whether a clause is all small talk, although it has
// phrases with a word that a catalogue may use.
func isPleasantry(text string, all []string) bool {
	opening := strings.Join(all[:min(len(all), 3)], " ")
	if (strings.HasPrefix(opening, "thanks for") || opening == "thank you for") && !strings.ContainsAny(text, ",:-?") {
		return true
	}
	inPhrase := func(i int) bool { return i >= 0 && i+1 < len(all) && isCourtesyPhrase(all[i]+" "+all[i+1]) }
	for i, word := range all {
		if !words.IsStop(word) && !isCourtesy(word) && !inPhrase(i-1) && !inPhrase(i) {
			return false
		}
	}
	return true
}

func isCourtesyPhrase(pair string) bool {
	switch pair {
	case "s up", "whats up", "see you", "to see", "i see", "you tomorrow", "take care", "are things", "no problem", "your name", "your time",
		"great talk", "talk to", "talking to", "talking with", "chat with", "chatting with", "makes sense", "it works", "that works", "that worked",
		"good job", "great job", "nice job", "good work", "great work", "nice work", "well done", "good one", "nice weekend":
		return true
	}
	return false
}

// isQuestion reports whether a clause that begins with word wants something read.
func isQuestion(word string) bool {
	switch word {
	case "what", "whats", "which", "who", "when", "where", "how", "is", "are", "does", "did", "tell", "give":
		return true
	}
	return false
}

// isInquiry reports whether a clause asks for a fact, and not how to do something.
func isInquiry(all []string) bool {
	return all[0] == "what" || all[0] == "which" || all[0] == "who" || all[0] == "when" || len(all) > 1 && all[0] == "how" && all[1] == "many"
}

// isFirstPerson reports whether a clause is about the speaker's own things: "my
// teams", or "which teams am I in", but not "how do I make a team".
func isFirstPerson(all []string) bool {
	for i, word := range all {
		if word == "my" || word == "mine" || word == "our" {
			return true
		}
		if (word == "i" || word == "we") && i > 0 && (i == 1 || all[i-2] != "how") {
			switch all[i-1] {
			case "do", "did", "have", "am", "are":
				return true
			}
		}
	}
	return false
}

func isCount(word string) bool {
	switch word {
	case "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "another", "several":
		return true
	}
	return false
}

// isSurvey reports whether a clause counts, picks from or compares things, all of
// which begin with a list of them.
func isSurvey(all []string) bool {
	return len(all) > 2 && (all[0] == "which" || all[0] == "what" && !words.IsStop(all[1]) || all[0] == "how" && all[1] == "many") ||
		slices.ContainsFunc(all, isSuperlative)
}

func isSuperlative(word string) bool {
	stem, ok := strings.CutSuffix(word, "est")
	switch stem {
	case "requ", "inter", "sugg", "manif", "dig", "ing", "inv", "cont", "prot", "for", "harv", "hon":
		return false
	}
	return ok && len(stem) > 2 || word == "most" || word == "least"
}

// startsStep reports whether tokens begin a new step of a request. "And send it"
// does, whereas "and address" only continues a list.
func startsStep(tokens []string) bool {
	if len(tokens) < 3 {
		return false
	}
	switch first, second, third := tokens[0], tokens[1], tokens[2]; first {
	case "then":
		return true
	case "after", "before":
		return strings.TrimSuffix(second, ",") == "that"
	case "as":
		return second == "well"
	case "and":
		return second == "also" || actionOf(second) != 0 || isCourtesy(second) || isQuestion(second) || words.IsStop(third)
	}
	return false
}
