package ops_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/miniature"
	"outcore/ops"
)

func TestDecompositionsKeepTheirLaws(t *testing.T) {
	const matrices = `a = random.normal(size=(3, 5, 5), seed=1); b = random.normal(size=(5, 2), seed=2); w = random.normal(size=(2, 4, 7), seed=3)
z = a + 1j * a[::-1]; s = a @ a.mT + eye(5); h = z @ conj(z.mT) + eye(5); tall = random.normal(size=(50001, 3), seed=4); `
	for _, law := range []string{
		"allclose(a @ linalg.solve(a, b), b)",
		"allclose(z @ linalg.inv(z), eye(5))",
		"allclose(linalg.det([[1, 2], [3, 4]]), -2)",
		"sign, size = linalg.slogdet(a); allclose(sign * exp(size), linalg.det(a))",
		"l = linalg.cholesky(h); allclose(l @ conj(l.mT), h) & all(triu(l, 1) == 0)",
		"q, r = linalg.qr(w); allclose(q @ r, w) & all(tril(r, -1) == 0)",
		"q, r = linalg.qr(w.mT, 'complete'); allclose(q @ r, w.mT) & allclose(q @ q.mT, eye(7))",
		"q, r = linalg.qr(tall); allclose(q @ r, tall) & allclose(q.T @ q, eye(3))",
		"u, d, v = linalg.svd(w); allclose(u * d[:, None] @ v[:, :4], w) & allclose(v @ v.mT, eye(7))",
		"u, d, v = linalg.svd(tall.T, False); allclose(u * d @ v, tall.T) & allclose(v @ v.T, eye(3))",
		"d, v = linalg.eigh(s); allclose(s @ v, v * d[:, None]) & all(diff(d) >= 0)",
		"allclose(linalg.eigvalsh(h), linalg.svdvals(h)[:, ::-1])",
		"d, v = linalg.eig(a); allclose(a @ v, v * d[:, None])",
		"allclose(w @ linalg.pinv(w), eye(4))",
		"allclose(linalg.lstsq(tall, tall @ [1, -2, 3])[0], [1, -2, 3])",
		"linalg.matrix_rank(b @ b.T) == 2",
		"allclose(linalg.matrix_power(a, -3) @ a @ a @ a, eye(5))",
		"all(cross([1, 0, 0], [0, 1, 0]) == [0, 0, 1])",
		"allclose(linalg.norm(diag([3, -4]), 'nuc') + linalg.norm(diag([3, -4]), -2), 10)",
		"linalg.det(zeros((0, 0))) == 1",
	} {
		require.Equal(t, []byte{1}, miniature.Evaluate(t, 4<<20, matrices+law).Data, law)
	}
}

func TestAMatrixThatFitsNoTaskIsRefused(t *testing.T) {
	_, _, err := ops.Compile(ops.Request{Program: "linalg.inv(eye(2000))", Budget: 4 << 20})
	require.ErrorContains(t, err, "needs --memory of about")
}
