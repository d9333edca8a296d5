// A layer from the kriging of some tiles, each with its surroundings, blended where they overlap.
#pragma once

#include "scattered/bins.hpp"
#include "scattered/layer.hpp"
#include "scattered/stage.hpp"

namespace besovfit::scattered {

// The tiles are in order. The layer has those that held signal, and their neighbours.
Layer krige(const Sites& sites, const std::vector<Tile>& tiles, const Stage& stage,
            const NoiseLevel& noise, Workers& workers);

}  // namespace besovfit::scattered
