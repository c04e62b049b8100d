package daemon

import "testing"

func TestASlurmConfIsServedAndReplaced(t *testing.T) {
	const (
		conf = "NodeName=cn1 CPUs=4\nNodeName=gpu1 CPUs=4 Gres=gpu:2\nPartitionName=batch Nodes=ALL Default=YES MaxTime=1\n"
		job  = `{"version": 1, "resources": [{"type": "slot", "count": 1, "label": "s", "with": [{"type": "core", "count": 1}]}],
			"tasks": [{"command": ["app"], "slot": "s", "count": {"per_slot": 1}}], "attributes": {"system": {"duration": 100}}}`
		edited = conf + "PartitionName=long Nodes=ALL Default=YES\n"
	)
	store := t.TempDir()
	url, stop := start(t, "--graph", write(t, []byte(conf)), "--data", store)
	answers(t, "PUT", url+"/v1/resources?dry_run=true", edited, 200, `"applied": false`)
	answers(t, "PUT", url+"/v1/resources", "Include "+write(t, []byte(edited)), 400, "only a machine that is read from a file")
	answers(t, "PUT", url+"/v1/resources?format=binary", edited, 400, "invalid")
	answers(t, "POST", url+"/v1/match", job, 422, "over_limit")
	answers(t, "PUT", url+"/v1/resources", edited, 200, "+queue.long")
	stop()
	for _, args := range [][]string{{"--data", store}, {"--data", store, "--graph", write(t, []byte(edited))}} {
		url, stop = start(t, args...)
		answers(t, "POST", url+"/v1/match", job, 201, "")
		answers(t, "GET", url+"/v1/resources?brief=true&where=sched-now=allocated", "", 200, `"nodes": "cn1"`)
		stop()
	}
}
