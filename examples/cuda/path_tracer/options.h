// The command line.
#pragma once

#include <strings.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

constexpr char USAGE[] = R"(Usage: path_tracer [MODEL.obj] [OPTION]...
Draws the model, or a still life, under a sun and a sky. Y is up.

  --out FILE.png      the picture; by default picture.png, or picture-2.png if that is taken
  --size WxH          its pixels (48x32)
  --samples N         the paths for each pixel (1)
  --bounces N         the most times that a path goes on from a surface (3)
  --view TURN,TILT    where the camera is, in degrees (20,18)
  --zoom FACTOR       how close it is (1); inside the model from about 4 on
  --detail N          how fine the still life is (4)
  --tracer NAME       rt-core, software, or both to compare their cycles (rt-core)
)";

struct Options {
    std::string model, out, tracer = "rt-core";
    int width = 48, height = 32, samples = 1, bounces = 3, detail = 4;
    float turn = 20, tilt = 18, zoom = 1;

    Options(int count, char **words) {
        for (int i = 1; i < count; i++) {
            std::string name = words[i], value;
            if (name == "--help" || name == "-h") fputs(USAGE, stdout), exit(0);
            if (name[0] != '-') {
                if (!model.empty()) throw std::runtime_error("there are two models: " + model + " and " + name);
                model = name;
                continue;
            }
            if (const size_t sign = name.find('='); sign != name.npos) value = name.substr(sign + 1), name.erase(sign);
            else if (i + 1 < count) value = words[++i];
            set(name, value);
        }
    }

private:
    void set(const std::string &name, const std::string &value) {
        const auto need = [&](bool holds, const std::string &what) {
            if (!holds) throw std::runtime_error(name + " takes " + what + ", not `" + value + "`");
        };
        const char *text = value.c_str();
        char more;
        const auto whole = [&](int &number, int least, int most) {
            need(sscanf(text, "%9d%c", &number, &more) == 1 && number >= least && number <= most,
                 "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
        };
        if (name == "--samples") whole(samples, 1, 65536);
        else if (name == "--bounces") whole(bounces, 0, 64);
        else if (name == "--detail") whole(detail, 1, 64);
        else if (name == "--size")
            need(sscanf(text, "%5d%*1[xX]%5d%c", &width, &height, &more) == 2 && std::min(width, height) > 0 &&
                     std::max(width, height) <= 4096,
                 "a size from 1x1 to 4096x4096");
        else if (name == "--view")
            need(sscanf(text, "%f,%f%c", &turn, &tilt, &more) == 2 && fabsf(turn) <= 360 && fabsf(tilt) <= 90,
                 "a turn of up to 360 degrees and a tilt of up to 90, such as 20,18");
        else if (name == "--zoom") need(sscanf(text, "%f%c", &zoom, &more) == 1 && zoom >= 0.1f && zoom <= 1000, "0.1 to 1000");
        else if (name == "--tracer")
            tracer = value, need(value == "rt-core" || value == "software" || value == "both", "rt-core, software or both");
        else if (name == "--out") out = value, need(value.size() > 4 && !strcasecmp(text + value.size() - 4, ".png"), "a FILE.png");
        else throw std::runtime_error("there is no option " + name + "; try --help");
    }
};
