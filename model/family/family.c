#include "model/family/family.h"

#include <math.h>

rcal_noise_component rcal_exponential_slice(double low, double high) {
    if (isinf(high))
        return (rcal_noise_component){exp(-low), low + 1, 1};
    const double width = high - low, excess = width / expm1(width);
    return (rcal_noise_component){exp(-low) - exp(-high), low + 1 - excess, 1 - excess * excess * exp(width)};
}
