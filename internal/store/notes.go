package store

import "slices"

const (
	maxNotes  = 100
	moreNotes = "There are more notes, on the frames that this one was made from."
)

// JoinNotes returns the notes of a frame that is made from others: each of theirs once, in order.
func JoinNotes(lists ...[]string) []string {
	joined := []string{}
	for _, note := range slices.Concat(lists...) {
		if slices.Contains(joined, note) {
			continue
		}
		if len(joined) == maxNotes {
			return append(joined, moreNotes)
		}
		joined = append(joined, note)
	}
	return joined
}
