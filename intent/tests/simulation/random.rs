//! Seeded values.

use fastrand::Rng;
use uuid::Uuid;

pub fn generate_uuid(rng: &mut Rng) -> Uuid {
    Uuid::from_u128(rng.u128(..))
}
