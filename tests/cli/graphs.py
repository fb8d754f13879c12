"""Pose graphs, read and scored by NumPy."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

VERTEX_TAGS = ("VERTEX_SE2", "VERTEX2", "VERTEX_SE3:QUAT", "VERTEX_XY")


def read_lines(path):
    data = Path(path).read_bytes()
    text = (gzip.decompress(data) if str(path).endswith(".gz") else data).decode()
    return [line.split() for line in text.splitlines() if line.strip()]


def information(tag, triangles):
    """Whole matrices, without their negative eigenvalues."""
    size = {3: 2, 6: 3, 21: 6}[triangles.shape[1]]
    rows, cols = ([0, 0, 1, 2, 0, 1], [0, 1, 1, 2, 2, 2]) if tag == "EDGE2" else np.triu_indices(size)
    matrices = np.zeros((len(triangles), size, size))
    matrices[:, rows, cols] = matrices[:, cols, rows] = triangles
    values, vectors = np.linalg.eigh(matrices)
    return np.einsum("nik,nk,njk->nij", vectors, np.maximum(values, 0), vectors)


def in_frame(poses, points):
    c, s, d = np.cos(poses[:, 2]), np.sin(poses[:, 2]), points[:, :2] - poses[:, :2]
    return np.c_[c * d[:, 0] + s * d[:, 1], c * d[:, 1] - s * d[:, 0]]


def errors(a, b, z):
    if z.shape[1] == 2:
        return in_frame(a, b) - z
    if z.shape[1] == 3:
        return np.c_[in_frame(z, in_frame(a, b)), np.angle(np.exp(1j * (b[:, 2] - a[:, 2] - z[:, 2])))]
    from_a, from_z = Rotation.from_quat(a[:, 3:]).inv(), Rotation.from_quat(z[:, 3:]).inv()
    q = (from_z * from_a * Rotation.from_quat(b[:, 3:])).as_quat()
    return np.c_[from_z.apply(from_a.apply(b[:, :3] - a[:, :3]) - z[:, :3]), q[:, :3] * np.sign(q[:, 3:])]


@dataclass
class Graph:
    poses: dict
    landmarks: dict
    others: list

    @staticmethod
    def read(path):
        graph = Graph({}, {}, [])
        for words in read_lines(path):
            if words[0] in VERTEX_TAGS:
                (graph.landmarks if words[0] == "VERTEX_XY" else graph.poses)[int(words[1])] = [*map(float, words[2:])]
            else:
                graph.others.append(words)
        return graph

    def edges(self, tag):
        """The errors and the information matrices."""
        lines = [words for words in self.others if words[0] == tag]
        second = self.landmarks if tag == "EDGE_SE2_XY" else self.poses
        a, b = np.array([self.poses[int(w[1])] for w in lines]), np.array([second[int(w[2])] for w in lines])
        measured, triangles = np.hsplit(np.array([w[3:] for w in lines], dtype=float), [b.shape[1]])
        return errors(a, b, measured), information(tag, triangles)

    def squares(self):
        tags = sorted({words[0] for words in self.others} & {"EDGE_SE2", "EDGE2", "EDGE_SE2_XY", "EDGE_SE3:QUAT"})
        return np.concatenate([np.einsum("ni,nij,nj->n", e, w, e) for e, w in map(self.edges, tags)])

    def cost(self):
        return self.squares().sum() / 2


def loop_lines(pose_id=int, landmark_id=lambda k: 100 + k, offset=0.0, count=12):
    """A robot goes round a circle and sees three landmarks. Its angles run up to 2 pi."""
    rng = np.random.default_rng(3)
    turn = 2 * np.pi * np.arange(count) / count
    poses, landmarks = np.c_[5 * np.sin(turn), -5 * np.cos(turn), turn], rng.uniform(-3, 3, (3, 2))

    def words(values, noise):
        return " ".join(map(repr, (values + rng.normal(0, noise, values.shape)).tolist()))

    lines = [f"VERTEX_SE2 {pose_id(k)} {words(np.add(p, [offset, offset, 0]), 0.1)}" for k, p in enumerate(poses)]
    lines += [f"VERTEX_XY {landmark_id(k)} {words(p + offset, 0.1)}" for k, p in enumerate(landmarks)]
    for i, j in [*((k, (k + 1) % count) for k in range(count)), (7, 2), (7, 2)]:
        z = errors(poses[[i]], poses[[j]], np.zeros((1, 3)))[0]
        lines.append(f"EDGE_SE2 {pose_id(i)} {pose_id(j)} {words(z, 0.02)} 40 3 1 50 -2 90")
    for i in range(count):
        z = in_frame(poses[[i]], landmarks[[i % 3]])[0]
        lines.append(f"EDGE_SE2_XY {pose_id(i)} {landmark_id(i % 3)} {words(z, 0.02)} 30 4 20")
    return lines


def save(name, lines):
    Path(name).write_text("\n".join(lines) + "\n")
    return name
