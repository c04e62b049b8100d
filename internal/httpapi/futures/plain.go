package futures

import "encoding/json"

// ReadPlain returns the slots and the resources of an allocation in the writers' format "json".
// What the document lacks is empty.
func ReadPlain[Part, Share any](document []byte) ([]Part, []Share) {
	var plain struct {
		Slots     []Part  `json:"slots"`
		Resources []Share `json:"resources"`
	}
	if json.Unmarshal(document, &plain) != nil {
		return nil, nil
	}
	return plain.Slots, plain.Resources
}
