-- The birds that were measured.
SELECT * FROM {{ source("files", "penguins") }} WHERE body_mass_g IS NOT NULL
