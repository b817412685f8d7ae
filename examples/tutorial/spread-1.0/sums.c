#include "sums.h"

void add(double value) {
    count++;
    sum += value;
    squares += value * value;
}
