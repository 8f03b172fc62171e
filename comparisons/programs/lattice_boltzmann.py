"""D2Q9 flow past a cylinder, in a class that holds its lattice as vector and matrix constants."""

import numpy as np

import lanewise as lw
from comparisons.recording import record

lw.init(arch=lw.cpu, offline_cache=False)


@lw.data_oriented
class Channel:
    def __init__(self, nx, ny, viscosity, inflow, cylinder=None):
        self.nx, self.ny = nx, ny
        self.inverse_tau = 1 / (3 * viscosity + 0.5)
        self.inflow = lw.Vector(inflow)
        self.cylinder = cylinder
        self.w = lw.types.vector(9, float)(4, 1, 1, 1, 1, 1 / 4, 1 / 4, 1 / 4, 1 / 4) / 9
        directions = [0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]
        self.e = lw.types.matrix(9, 2, int)(*directions)
        self.rho = lw.field(float, shape=(nx, ny))
        self.velocity = lw.Vector.field(2, float, shape=(nx, ny))
        self.solid = lw.field(bool, shape=(nx, ny))
        self.old = lw.Vector.field(9, float, shape=(nx, ny))
        self.new = lw.Vector.field(9, float, shape=(nx, ny), layout=lw.Layout.SOA)

    @lw.func
    def equilibrium(self, i, j):
        along = self.e @ self.velocity[i, j]
        return self.w * self.rho[i, j] * (1 + 3 * along + 4.5 * along * along - 1.5 * self.velocity[i, j].norm_sqr())

    @lw.kernel
    def start(self):
        self.rho.fill(1)
        for i, j in self.rho:
            self.old[i, j] = self.new[i, j] = self.equilibrium(i, j)
            if lw.static(self.cylinder):
                self.solid[i, j] = (i - self.cylinder[0]) ** 2 + (j - self.cylinder[1]) ** 2 <= self.cylinder[2] ** 2

    @lw.func
    def impose(self, i, j, inner_i, inner_j, velocity):
        self.velocity[i, j] = velocity
        self.rho[i, j] = self.rho[inner_i, inner_j]
        self.old[i, j] = self.equilibrium(i, j) - self.equilibrium(inner_i, inner_j) + self.old[inner_i, inner_j]

    @lw.func
    def collide_and_stream(self):
        for i, j in lw.ndrange((1, self.nx - 1), (1, self.ny - 1)):
            for k in lw.static(range(9)):
                source = lw.Vector([i, j]) - lw.Vector([self.e[k, 0], self.e[k, 1]])
                settled = self.equilibrium(*source)[k]
                self.new[i, j][k] = (1 - self.inverse_tau) * self.old[source][k] + self.inverse_tau * settled

    @lw.kernel
    def step(self):
        self.collide_and_stream()
        for i, j in lw.ndrange((1, self.nx - 1), (1, self.ny - 1)):
            self.old[i, j] = self.new[i, j]
            self.rho[i, j] = self.new[i, j].sum()
            self.velocity[i, j] = self.new[i, j] @ self.e / self.rho[i, j]
            if self.solid[i, j]:
                self.velocity[i, j] = 0
        lw.loop_config(block_dim=8, name="ends")
        for j in range(1, self.ny - 1):
            self.impose(0, j, 1, j, self.inflow)
            self.impose(self.nx - 1, j, self.nx - 2, j, self.velocity[self.nx - 2, j])
        for i in range(self.nx):
            self.impose(i, 0, i, 1, lw.Vector([0.0, 0.0]))
            self.impose(i, self.ny - 1, i, self.ny - 2, lw.Vector([0.0, 0.0]))


channels = {"open": Channel(30, 13, 0.1, [0.05, 0.0]), "blocked": Channel(61, 23, 0.05, [0.1, 0.0], (15, 11, 3.5))}
for name, channel in channels.items():
    channel.start()
    for _ in range(100):
        channel.step()
    record(name, {"rho": channel.rho, "velocity": channel.velocity, "solid": channel.solid}, error=1e-4)
    record(f"{name} flux", np.sum(channel.velocity.to_numpy()[-1, :, 0]), error=1e-4)
