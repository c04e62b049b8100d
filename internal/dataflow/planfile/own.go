package planfile

import (
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/plandoc"
	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/text"
)

var (
	topKeys     = []string{"name", "vertices", "mode", "sharing", "worker_slots"}
	settingKeys = []string{"parallelism", "weight", "sharing_group", "colocation_group", "profile"}
	vertexKeys  = slices.Concat([]string{"id", "name", "inputs"}, settingKeys)
	inputKeys   = []string{"id", "pattern"}
)

// readOwn reads a job graph in our own form. Unknown keys are errors, since a slip in one would drop a setting.
func (f *File) readOwn(root *document.Node) (nodes []plandoc.Node, err error) {
	err = root.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "name":
			f.Name, err = plandoc.ReadName(m)
		case "vertices":
			nodes, err = plandoc.ReadNodes(m, readVertex)
		case "mode":
			f.Mode, err = readChoice(m, dataflow.ParseMode)
		case "sharing":
			f.Sharing, err = readChoice(m, dataflow.ParseSharing)
		case "worker_slots":
			f.Workers, err = readWorkers(m)
		default:
			// A remark beside the vertices does no harm, unless it looks like a setting.
			if _, near := text.Nearest(m.Key, slices.Concat(topKeys, settingKeys, []string{"workers"})); near || m.Kind != document.Scalar {
				err = m.UnknownKey(topKeys)
			}
		}
		return err
	})
	return nodes, err
}

func readVertex(item *document.Node) (n plandoc.Node, err error) {
	err = item.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "id":
			n.ID, err = plandoc.ReadName(m)
		case "name":
			n.Name, err = plandoc.ReadName(m)
			n.Aliases = []string{n.Name}
		case "inputs":
			err = m.Items(func(_ int, item *document.Node) error {
				input, err := readInput(item)
				n.Inputs = append(n.Inputs, input)
				return err
			})
		default:
			err = readSetting(m, &n.Vertex, vertexKeys)
		}
		return err
	})
	return n, err
}

func readInput(item *document.Node) (input dataflow.Input, err error) {
	if item.Kind == document.Scalar {
		input.ID, err = plandoc.ReadName(item)
		return input, err
	}
	err = item.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "id":
			input.ID, err = plandoc.ReadName(m)
		case "pattern":
			input.Pattern, err = readChoice(m, dataflow.ParsePattern)
		default:
			err = m.UnknownKey(inputKeys)
		}
		return err
	})
	if err == nil && input.ID == "" {
		err = plandoc.ErrNoProducer
	}
	return input, err
}

// readSetting reads a member that both a vertex and an overlay can have.
func readSetting(m *document.Node, v *dataflow.Vertex, known []string) (err error) {
	switch m.Key {
	case "parallelism":
		v.Parallelism, err = plandoc.ReadParallelism(m)
	case "weight":
		var number float64
		number, err = m.Float()
		if err == nil {
			v.Weight, err = dataflow.WeightOf(number)
		}
	case "sharing_group":
		v.SharingGroup, err = plandoc.ReadName(m)
	case "colocation_group":
		v.ColocationGroup, err = plandoc.ReadName(m)
	case "profile":
		v.Profile, err = readProfile(m)
	default:
		err = m.UnknownKey(known)
	}
	return err
}

func readProfile(n *document.Node) (dataflow.Profile, error) {
	profile := dataflow.Profile{}
	err := n.Members(func(m *document.Node) error {
		amount, err := m.Int()
		profile[strings.Clone(m.Key)] = amount
		return err
	})
	return profile, err
}
