package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/fakes3"
	"outcore/internal/testkit/files"
)

// packedGroup is a group of version 2 whose array t stands for 0.5, 1 and a missing value.
var packedGroup = map[string]string{
	"d.zarr/.zgroup":    `{"zarr_format": 2}`,
	"d.zarr/.zmetadata": `{"zarr_consolidated_format": 1, "metadata": {}}`,
	"d.zarr/t/.zarray":  `{"zarr_format": 2, "shape": [3], "chunks": [3], "dtype": "|i1", "order": "C", "fill_value": 9}`,
	"d.zarr/t/.zattrs":  `{"_ARRAY_DIMENSIONS": ["time"], "scale_factor": 0.5}`,
	"d.zarr/t/0":        "\x01\x02\x09",
}

func TestAClusterKeepsAllElseInADestination(t *testing.T) {
	t.Parallel()
	server := fakes3.Start(t)
	p := newPlace(t).with(server.Env()...)
	require.NoError(t, os.Mkdir(p.path("shared"), 0o777))
	p, _ = p.cluster(2, "--share", p.path("shared"), "--share", "s3://"+fakes3.Bucket+"/shared")
	for _, folder := range []string{"shared/", "private/"} {
		for name, contents := range packedGroup {
			files.Put(t, p.path(folder, name), contents)
			server.Put(folder+name, []byte(contents))
		}
		for _, root := range []string{folder, "s3://" + fakes3.Bucket + "/" + folder} {
			p.ok("run", "t = x[x > 0][::-1]; u = decode(x) * 2", "x="+root+"d.zarr:t", "-o", "t="+root+"d.zarr/t", "-o", "u="+root+"d.zarr/a/u")
			require.Equal(t, "[nan 1.  0.5]", p.value("decode(x)", "x="+root+"d.zarr:t"))
			require.Equal(t, "[ 1.  2. nan]", p.value("decode(x)", "x="+root+"d.zarr:a/u"))
		}
		remote, _ := server.Get(folder + "d.zarr/.zmetadata")
		for _, consolidated := range []string{string(remote), files.Get(t, p.path(folder, "d.zarr/.zmetadata"))} {
			require.Equal(t, 2, strings.Count(consolidated, `"time"`))
			require.Equal(t, 1, strings.Count(consolidated, `"scale_factor"`))
		}
		for _, file := range []string{folder + "m.safetensors", folder + "t.arrow"} {
			p.ok("run", "a = arange(3); b = -a", "-o", "a="+file+":a", "-o", "b="+file+":b", "-o", "b=@b")
			p.ok("run", "a + 1", "a="+file+":a", "-o", file+":a")
			p.ok("export", "@b", file+":c")
			require.Equal(t, "[ 1  0 -1]", p.value("a + b + c", "a="+file+":a", "b="+file+":b", "c="+file+":c"))
		}
		require.Empty(t, append(p.files(folder+".outcore-*"), p.files(folder+"d.zarr/.outcore-*")...))
	}
	require.NotContains(t, strings.Join(server.Keys(), " "), ".outcore-")
}
